"""Putting simulated posts into words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from chimein.simulate.people import Numbers
from chimein.simulate.phrases import ASIDES, MODES, PET_WORDS, SYLLABLES, TITLES, TOPICS

SUBJECTS = [subject for subjects in TOPICS.values() for subject in subjects]
REMARKS = [remarks for subjects in TOPICS.values() for remarks in subjects.values()]
PER_TOPIC = len(SUBJECTS) // len(TOPICS)
LINKING = list(MODES).index("sharing links")


def write(plan: pl.DataFrame, circle: Numbers, handles: pl.Series, rng: np.random.Generator) -> pl.DataFrame:
    """The `text` and `title` of each post of `draw_posts`; `circle` and `handles` are per member."""
    conversation, parent, author, topic, mode = (
        plan[name].to_numpy() for name in ("conversation", "parent", "author", "topic", "mode")
    )
    count, conversations, opens = len(plan), conversation.max() + 1, parent < 0

    def chance(probability: float) -> pl.Series:
        return pl.Series(rng.random(count) < probability)

    def any_subject() -> Numbers:
        return np.asarray(topic * PER_TOPIC + rng.integers(PER_TOPIC, size=count))

    own_subject = topic * PER_TOPIC + rng.integers(PER_TOPIC, size=conversations)[conversation]
    subject = np.where(opens | (rng.random(count) < 0.7), own_subject, any_subject())
    other = any_subject()
    # Zipf's law over made-up names keeps the vocabulary growing with the community.
    name = _made_up(rng.zipf(1.25, conversations)[conversation] % 10**6 * len(TOPICS) + topic)
    leads = [[lead.format(about) for lead in leads] for leads, _ in MODES.values() for about in SUBJECTS]
    slugs = pl.Series(SUBJECTS).str.replace_all(" ", "-")

    parts = pl.DataFrame(
        {
            "addressed": handles[author[parent]],
            "pet": _pet_words(2 * circle[author] + rng.integers(2, size=count)),
            "lead": _one_of(leads, mode * len(SUBJECTS) + subject, rng),
            "remark": _one_of(REMARKS, subject, rng),
            "more": _one_of(REMARKS, other, rng),
            "aside": _one_of([ASIDES], np.zeros(count, np.int64), rng),
            "ending": _one_of([endings for _, endings in MODES.values()], mode, rng),
            "title": _one_of(TITLES, np.where(opens, mode, 0), rng),
            "name": name,
            "subject": pl.Series(SUBJECTS)[subject],
            "slug": slugs[subject],
        }
    )
    text = pl.concat_str(
        pl.when(chance(0.25) & pl.Series(~opens & (author[parent] != author))).then(
            "@" + pl.col("addressed")
        ),
        pl.when(chance(0.35)).then(pl.col("pet") + "."),
        "lead",
        "remark",
        pl.when(chance(0.5) & pl.Series(other != subject)).then("more"),
        pl.when(chance(0.3)).then(_filled("aside", "{}", "name")),
        "ending",
        pl.when(pl.Series(mode == LINKING)).then("https://example.org/" + pl.col("slug")),
        separator=" ",
        ignore_nulls=True,
    )
    title = _filled(_filled("title", "{name}", "name"), "{subject}", "subject")
    return parts.select(text=text, title=pl.when(pl.Series(opens)).then(title))


def _one_of(choices: Sequence[Sequence[str]], row: Numbers, rng: np.random.Generator) -> pl.Series:
    """For each `row`, any one of `choices[row]`."""
    sizes = np.array([len(options) for options in choices])
    flat = pl.Series([option for options in choices for option in options])
    return flat.gather((np.cumsum(sizes) - sizes)[row] + rng.integers(sizes[row]))


def _filled(template: str | pl.Expr, slot: str, column: str) -> pl.Expr:
    halves = (pl.col(template) if isinstance(template, str) else template).str.splitn(slot, 2).struct
    return pl.concat_str(halves[0], pl.col(column) + halves[1], ignore_nulls=True)


def _made_up(numbers: Numbers) -> pl.Series:
    """A pronounceable name for each number: its digits in syllables, two at least."""
    syllables = pl.Series([*SYLLABLES.split(), ""])
    base = len(syllables) - 1
    rest = numbers + 9 * base
    name = pl.repeat("", len(numbers), eager=True)
    while rest.any():
        name += syllables[np.where(rest > 0, rest % base, base)]
        rest = rest // base
    return name.str.to_titlecase()


def _pet_words(numbers: Numbers) -> pl.Series:
    """Real exclamations for the first circles, and made-up ones once those run out."""
    real = pl.Series(PET_WORDS.split()).str.to_titlecase()
    return pl.concat([real, _made_up(np.arange(numbers.max() + 1)) + "oo"]).gather(numbers)
