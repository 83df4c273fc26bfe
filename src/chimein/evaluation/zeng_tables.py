"""The experiments of Zeng et al. (2018), sections 4 and 5."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from chimein import progress
from chimein.community import Community
from chimein.errors import needs_extra, require
from chimein.evaluation import scorers as simple
from chimein.evaluation.factorisation import AdaptedHft, Occf
from chimein.evaluation.pairwise import Ctr, Rsvm
from chimein.evaluation.playback import FEWEST_QUESTIONS
from chimein.evaluation.replies import ALL, QUESTIONS
from chimein.evaluation.results import Results, require_enough
from chimein.evaluation.splitting import DEVELOPMENT, HISTORY, METRICS, NEGATIVES, TEST, Scorer, Split
from chimein.evaluation.statistics import band, compare
from chimein.kernels import Ints
from chimein.readers import Source, read
from chimein.topic_discourse import TopicDiscourseModel

JOINT, HFT = "Joint model", "Adapted HFT"
Choice = dict[str, Any]

LEARNERS: dict[str, tuple[Callable[..., Any], dict[str, Sequence[float]]]] = {
    "OCCF": (Occf, {"ridge": (5, 15, 50, 150), "confidence": (50, 200, 800)}),
    "RSVM": (Rsvm, {"cost": (1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1)}),
    "CTR": (Ctr, {"ridge": (0.001, 0.003, 0.01, 0.03), "rate": (0.03, 0.1, 0.3)}),
    HFT: (AdaptedHft, {"ridge": (5, 15, 50, 150), "text_weight": (0.01, 0.1, 1)}),
    JOINT: (TopicDiscourseModel, {"ridge": (5, 15, 50, 150), "text_weight": (0.1, 1, 5)}),
}
"""Each model that has settings, and its grid."""

_VARIANTS: dict[str, Choice] = {
    "Topics only": {"topic_weight": 1.0},
    "Discourse only": {"topic_weight": 0.0},
    "Paper's settings": {"topics": 10, "modes": 10, "text_weight": 0.1},
}
_SHORTER_HISTORIES = 0.25, 0.5
_SPARSITY_BANDS = 0, 1, 2, 3, 5, 10
_PARTICIPATION_BANDS = 1, 2, 3, 4, 5, 10, 30
_TOP_WORDS, _REFERENCE_POSTS = 10, 10_000


def zeng(
    source: Source,
    *,
    scorers: Mapping[str, Scorer] | None = None,
    search: bool = False,
    all_conversations: bool = False,
    questions: int = QUESTIONS,
    seed: int = 0,
) -> Results:
    """Rank each member's held-out conversations with the joint model and the paper's baselines.

    Args:
        source: A community, or anything that `chimein.read` takes.
        scorers: More rows for the table. Each is fitted three times, on 25, 50 and 75% of the history.
        search: Choose every model's settings on the development part, instead of using its defaults.
        all_conversations: Rank the right ones against every other, not 100 that the member never posts in.
        questions: The most members to ask about.
    """
    with needs_extra("eval"):  # Now, and not after the long fits.
        import gensim  # noqa: F401
        import sklearn  # noqa: F401
    require(questions >= FEWEST_QUESTIONS, f"questions must be at least {FEWEST_QUESTIONS}, not {questions}")
    taken = ", ".join(sorted((scorers or {}).keys() & {*LEARNERS, *_VARIANTS}))
    require(not taken, f"the table already has {taken}; give your scorer another name")
    community = read(source)
    require_enough(len(community.conversations), FEWEST_QUESTIONS, "zeng", "conversations")
    split, negatives = Split(community), None if all_conversations else NEGATIVES
    compared = partial(compare, against=JOINT, seed=seed)

    def asked(split: Split, part: int) -> Ints:
        members = split.members_in(part)
        require_enough(len(members), FEWEST_QUESTIONS, "zeng", "members who post late in a conversation")
        return np.random.default_rng(seed).permutation(members)[:questions]

    def trial(split: Split, models: Mapping[str, Scorer], part: int = TEST) -> pl.DataFrame:
        members = asked(split, part)
        for model in progress.track(models.values(), "Fitting the models"):
            model.fit(split.training)
        return split.judge(models, part, members, negatives, seed)

    asked(split, TEST)
    chosen, searched = _search(partial(trial, split, part=DEVELOPMENT), seed) if search else ({}, None)
    learners = {name: make(seed=seed, **chosen.get(name, {})) for name, (make, _) in LEARNERS.items()}
    main: dict[str, Scorer] = {"Posted before": simple.PostedBefore(), **learners, **(scorers or {})}
    shorter = [
        trial(Split(community, history), main).with_columns(history=history) for history in _SHORTER_HISTORIES
    ]
    everyone: dict[str, Scorer] = {
        "Random": simple.Random(),
        "Length": simple.Length(),
        "Popularity": simple.Popularity(),
        **main,
    }
    for name, settings in _VARIANTS.items():
        everyone[name] = TopicDiscourseModel(seed=seed, **(chosen.get(JOINT, {}) | settings))
    details = trial(split, everyone)

    usual = details.filter(pl.col("slice") == ALL, pl.col("system").is_in(list(main)))
    histories = pl.concat([*shorter, usual.with_columns(history=HISTORY)]).filter(slice=ALL)
    rivals = (
        "every other conversation" if negatives is None else f"{negatives} that the member never posts in"
    )
    tables = {
        "ranking": (
            f"Held-out conversations, ranked against {rivals}",
            compared(details, METRICS, by=["slice"]),
        ),
        "history": (
            "By the share of each conversation that trains",
            compared(histories, ["map"], by=["history"]),
        ),
        "sparsity": (
            "By the member's conversations in training",
            compared(_with_sparsity(usual, split.training), ["map"], by=["conversations"]),
        ),
        "coherence": ("C_V coherence of topics", _coherence(split.training, learners, seed)),
        "case": ("One member's scores under each model", _case(split, usual, main, seed)),
        "statistics": ("The community", _statistics(community)),
        "participation": ("Members by the conversations that they post in", _participation(community)),
    }
    if searched is not None:
        tables["search"] = "Settings tried on the development part", searched
    return Results("zeng", tables, details, ("This community is simulated.",) * community.simulated)


def _search(
    trial: Callable[[Mapping[str, Scorer]], pl.DataFrame], seed: int
) -> tuple[dict[str, Choice], pl.DataFrame]:
    chosen, rows = {}, []
    for name, (make, grid) in LEARNERS.items():
        choices = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        maps = [
            trial({name: make(seed=seed, **choice)}).filter(slice=ALL)["map"].to_numpy().mean()
            for choice in progress.track(choices, f"Searching the settings of {name}")
        ]
        chosen[name] = choices[int(np.argmax(maps))]
        for choice, value in zip(choices, maps, strict=True):
            settings = ", ".join(f"{key}={number:g}" for key, number in choice.items())
            rows.append((name, settings, float(value), choice is chosen[name]))
    return chosen, pl.DataFrame(rows, ["system", "settings", "map", "chosen"], orient="row")


def _conversations_each(community: Community) -> pl.DataFrame:
    return (
        community.posts.drop_nulls("author").group_by(unit="author").agg(count=pl.n_unique("conversation_id"))
    )


def _with_sparsity(scores: pl.DataFrame, training: Community) -> pl.DataFrame:
    counted = scores.join(_conversations_each(training), "unit", "left", maintain_order="left")
    banded = counted.with_columns(conversations=band(pl.col("count").fill_null(0), _SPARSITY_BANDS))
    return banded.sort("conversations", maintain_order=True)


def _participation(community: Community) -> pl.DataFrame:
    bands = _conversations_each(community).group_by(conversations=band(pl.col("count"), _PARTICIPATION_BANDS))
    return bands.agg(members=pl.len().cast(pl.Int64)).sort("conversations")


def _statistics(community: Community) -> pl.DataFrame:
    members, conversations = len(community.members), len(community.conversations)
    figures = {
        "members": members,
        "conversations": conversations,
        "posts": len(community),
        "posts per member": int((community.author_of >= 0).sum()) / members,
        "posts per conversation": len(community) / conversations,
        "conversations per member": len(simple.joined(community).columns) / members,
    }
    return pl.DataFrame({"statistic": list(figures), "value": list(map(float, figures.values()))})


def _coherence(training: Community, learners: Mapping[str, Any], seed: int) -> pl.DataFrame:
    """Of each topic's likeliest words, with a sample of the training posts as the reference text."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    words = learners[JOINT].words
    likeliest = np.argsort(-words.word_share[: words.vocabulary.topical, : words.topics], axis=0)[
        :_TOP_WORDS
    ].T
    topics = {
        JOINT: [[words.vocabulary.words[word] for word in topic] for topic in likeliest],
        HFT: learners[HFT].topic_words(_TOP_WORDS),
    }
    content = simple.Content(training)
    sample = content.posts[np.random.default_rng(seed).permutation(len(training))[:_REFERENCE_POSTS]]
    texts = [[content.words[word] for word in post] for post in np.split(sample.indices, sample.indptr[1:-1])]
    dictionary = Dictionary(texts)
    known = [
        (name, [w for w in topic if w in dictionary.token2id]) for name in topics for topic in topics[name]
    ]
    known = [(name, topic) for name, topic in known if len(topic) > 1]
    values = []
    if known:
        with progress.stage("Measuring coherence"):
            # One window for each post, however long, since its words are no longer in order.
            values = CoherenceModel(
                topics=[topic for _, topic in known],
                texts=texts,
                dictionary=dictionary,
                window_size=len(content.words),
                processes=1,
            ).get_coherence_per_topic()
    table = pl.DataFrame(
        {"system": [name for name, _ in known], "c_v": values}, {"system": pl.String, "c_v": pl.Float64}
    )
    return table.group_by("system", maintain_order=True).agg(
        pl.mean("c_v"), standard_error=pl.std("c_v") / pl.len().sqrt(), topics=pl.len().cast(pl.Int64)
    )


def _case(split: Split, scores: pl.DataFrame, models: Mapping[str, Scorer], seed: int) -> pl.DataFrame:
    """Like the paper's table 3, for a member drawn at random among those with three conversations or more."""
    community = split.community
    drawn = _with_sparsity(scores.filter(system=JOINT), split.training).sample(
        fraction=1, shuffle=True, seed=seed
    )
    user = drawn.sort(pl.col("count").fill_null(0) < 3, maintain_order=True)["unit"][0]
    pool = next(split.pools(TEST, community.members.find_all([user]), None, seed))
    kinds = {
        "returns to it": pool.right & ~pool.new,
        "joins it": pool.right & pool.new,
        "does not return": ~pool.right & ~pool.new,
        "does not join": ~pool.right & pool.new,
    }
    shown = [
        (kind, community.conversations[c]) for kind, of in kinds.items() for c in pool.conversations[of][:2]
    ]
    table = pl.DataFrame(shown, ["outcome", "conversation_id"], orient="row")
    ids = table["conversation_id"].to_list()
    scored = (
        pl.Series(name, np.asarray(model.score(user, ids), np.float64)) for name, model in models.items()
    )
    return table.select(pl.lit(user).alias("user"), pl.all(), *scored)
