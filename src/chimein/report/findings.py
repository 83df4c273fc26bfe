"""What the report says in words: the answer, examples of topics and modes, and one member's case."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from chimein.community import Community
from chimein.evaluation import Results
from chimein.evaluation.playback import METRICS
from chimein.evaluation.replies import ALL, DEBUTS, FIRST, FRONT_PAGE, NEWCOMERS, OURS, SLICES, sliced
from chimein.report.figures import LARGEST_TOPICS
from chimein.text import excerpt, tokenise, wording_of
from chimein.topic_discourse import WordModel
from chimein.topic_discourse.examples import choose_examples

WHOM = {
    FIRST: "members joining a conversation",
    NEWCOMERS: "newcomers",
    DEBUTS: "people who have never posted",
}
_FEWEST_TO_JUDGE = 20
_LEAST_GAIN = 0.02  # Of the score. A smaller gain may be certain, but no member would notice it.
_SHOWN, _EXCERPT = 5, 150
_MODES, _SAMPLE = 6, 10_000
_LONGEST_GAP = 60


def answer(replay: Results) -> str:
    """One sentence: how much better than the latest-first ordering, and for whom."""
    rows = {row["slice"]: row for row in replay.table.filter(system=OURS, metric=METRICS[0]).to_dicts()}
    overall, usual = rows[ALL], rows[ALL]["value"] - rows[ALL]["difference"]
    ratio = overall["value"] / usual if usual > 0 else None
    verdict = "about as well as"
    if _better(overall):
        verdict = (
            "better than"
            if ratio is None
            else f"{ratio:.1f} times as well as"
            if ratio >= 2
            else f"{ratio - 1:.0%} better than"
        )
    elif ratio is not None and overall["difference_high"] < 0:
        verdict = f"{1 - ratio:.0%} worse than"
    judged = [name for name in WHOM if name in rows and rows[name]["n"] >= _FEWEST_TO_JUDGE]
    gaining = [WHOM[name] + _gain(rows[name]) for name in judged if _better(rows[name])]
    rest = [WHOM[name] for name in judged if not _better(rows[name])]
    clauses = []
    if gaining:
        clauses.append(f"a clear gain for {_listed(gaining, 'and')}")
    if rest:
        clauses.append(f"no clear gain for {_listed(rest, 'or')}")
    whom = f", with {', but '.join(clauses)}" if clauses else ""
    return f"Here chimein ranks conversations {verdict} “latest first”{whom}."


def _gain(row: dict[str, Any]) -> str:
    usual = row["value"] - row["difference"]
    return f" (+{row['difference'] / usual:.0%})" if usual > 0 else ""


def strongest_rival(replay: Results) -> dict[str, Any]:
    """The row of the best other ordering on all replies, with chimein's score as `ours`."""
    rows = replay.table.filter(slice=ALL, metric=METRICS[0])
    best = rows.filter(pl.col("system") != OURS).sort("value").row(-1, named=True)
    return best | {"ours": rows.filter(system=OURS)["value"][0]}


def hit_rates(replay: Results) -> list[dict[str, Any]]:
    """For each slice, how often the right conversation was in the top three: `ours` and `usual`.

    In a quiet community any ordering has it in the top ten.
    """
    hit = pl.col("top").list.head(3).list.contains(pl.col("unit"))
    ours, usual = (hit.filter(pl.col("system") == system) for system in (OURS, FRONT_PAGE))
    rates = (
        sliced(replay.details, SLICES)
        .group_by("slice", maintain_order=True)
        .agg(ours=ours.mean(), usual=usual.mean(), n=ours.len())
    )
    return rates.filter(pl.col("n") >= _FEWEST_TO_JUDGE).to_dicts()


class Card(NamedTuple):
    """A topic or a mode."""

    name: str
    share: float
    example: list[tuple[str, str | None]]
    """A post in pieces, each with its type of word or None."""


def themes(community: Community, words: WordModel, seed: int) -> tuple[list[Card], list[Card]]:
    """The largest topics and the largest modes, with examples from a sample of all the posts."""
    texts = community.posts["text"].sample(min(_SAMPLE, len(community)), shuffle=True, seed=seed)
    tokens = tokenise(texts)
    examples = choose_examples(words.reader(tokens.lexicon), tokens, texts.__getitem__)
    cards = [
        Card(name, float(share), list(_typed(example.excerpt, words)) if example else [])
        for name, share, example in zip(
            words.topic_names() + words.mode_names(),
            [*words.topic_share, *words.mode_share],
            examples,
            strict=True,
        )
    ]
    topics, modes = (
        sorted(some, key=lambda card: -card.share) for some in (cards[: words.topics], cards[words.topics :])
    )
    return topics[:LARGEST_TOPICS], modes[:_MODES]


class Suggestion(NamedTuple):
    title: str
    reasons: list[str]
    joined: bool


class CaseStudy(NamedTuple):
    name: str
    at: datetime
    written: int
    earlier: list[str]
    joined: str
    ranks: dict[str, int | None]
    lists: dict[str, list[Suggestion]]


def case(community: Community, replay: Results) -> CaseStudy | None:
    """A first reply by a member with some history, at the median of chimein's lead where it had a hit."""
    first = replay.details.filter(SLICES[FIRST])
    ours, usual = (first.filter(system=system) for system in (OURS, FRONT_PAGE))
    hits = ours.with_columns(lead=ours[METRICS[0]] - usual[METRICS[0]])
    hits = hits.filter(pl.col("written") >= 3, pl.col(METRICS[0]) > 0)
    if hits.is_empty():
        return None
    asked = hits.sort("lead", "seen").row(len(hits) // 2, named=True)
    before = community.posts.head(asked["seen"])
    own = before.filter(author=asked["user"])

    def title(conversation: str) -> str:
        opening = before.filter(conversation_id=conversation).head(1)
        return _excerpt(opening["title"][0] or opening["text"][0]) if len(opening) else conversation

    ranks, lists = {}, {}
    for system in OURS, FRONT_PAGE:
        top, reasons = first.filter(system=system, seen=asked["seen"]).select("top", "reasons").row(0)
        ranks[system] = top.index(asked["unit"]) + 1 if asked["unit"] in top else None
        lists[system] = [
            Suggestion(title(one), why.splitlines(), one == asked["unit"])
            for one, why in zip(top[:_SHOWN], reasons, strict=False)
        ]
    earlier = [_excerpt(text) for text in wording_of(own.tail(3))]
    name = own["author_name"][-1] or asked["user"]
    return CaseStudy(name, asked["at"], asked["written"], earlier, title(asked["unit"]), ranks, lists)


def _typed(text: str, words: WordModel) -> Iterator[tuple[str, str | None]]:
    """`text` as it was written, in pieces. Tokens are normalised, so a few are not found and stay plain."""
    end = 0
    for token, kind in words.word_types(text):
        pattern = re.compile(re.escape(token).replace("'", "['’]"), re.IGNORECASE)
        if found := pattern.search(text, end, end + _LONGEST_GAP + len(token)):
            yield text[end : found.start()], None
            yield found[0], kind
            end = found.end()
    yield text[end:], None


def _better(row: dict[str, Any]) -> bool:
    return bool(
        row["difference_low"] > 0
        and row["p_value"] < 0.05
        and row["difference"] >= _LEAST_GAIN * row["value"]
    )


def _listed(names: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _excerpt(text: str) -> str:
    return excerpt(text, _EXCERPT) or "(no text)"
