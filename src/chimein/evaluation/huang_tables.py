"""The experiments of Huang et al. (2016), section 3."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from chimein import progress
from chimein.errors import require
from chimein.evaluation.cold_start import ColdStartSplit, choose_candidates
from chimein.evaluation.results import Results
from chimein.evaluation.statistics import compare, t_test
from chimein.events.schema import POSTS
from chimein.kernels import stream
from chimein.personal import MemberModel, PersonalLanguageModel
from chimein.readers import Source, read

SPLITS = 20
SHARES = 0.01, 0.05, 0.10, 0.15
METRICS = "perplexity", "accuracy"
BASE, FGM = "Base", "FGM"
OWN_SHARE = "λu"

_WEIGHTINGS = {BASE: "base", "Cosine": "cosine", "PS": "ps", "LR": "lr", FGM: "fgm"}
_CONSTANTS = {
    "additive": (0.01, 0.03, 0.1, 0.3, 1.0),
    "absolute": (0.6, 0.8, 0.9, 0.95, 1.0),
    "jelinek-mercer": (0.6, 0.8, 0.9, 0.95, 0.98),
    "dirichlet": (100.0, 300.0, 600.0, 1000.0, 2000.0),
}
_PAPERS_TEXT: dict[str, Any] = {"words": "content", "min_count": 5}

Row = dict[str, Any]


def huang(
    source: Source, *, splits: int = SPLITS, shares: Sequence[float] = SHARES, seed: int = 0
) -> Results:
    """Perplexity and authorship attribution for 15 members, under each smoother and way to weigh posts.

    Args:
        source: A community, or anything that `chimein.read` takes.
        splits: How many random splits to average.
        shares: Of each member's posts, to train on.
    """
    require(splits >= 2, f"splits must be at least 2, not {splits}")
    require(
        bool(shares) and all(0 < share <= 0.25 for share in shares), "shares must be over 0 and at most 0.25"
    )
    community, shares = read(source), sorted(set(shares))
    candidates, scores, members = choose_candidates(community, seed), [], []
    for split in range(splits):
        trials = _Trials(ColdStartSplit.of(community, candidates, stream(seed, split)), shares, seed)
        for share in progress.track(shares, f"Split {split + 1} of {splits}"):
            for row, models in trials.at(share):
                scores.append({"unit": split, "share": share} | row)
                if row["system"] == FGM and row["order"] == 1:
                    members += [{"share": share, "smoother": row["smoother"]} | _described(m) for m in models]

    details, graphs = pl.DataFrame(scores), pl.DataFrame(members)
    compared = partial(compare, metrics=METRICS, seed=seed)
    orders = details.filter(pl.col("system").is_in([BASE, FGM]), smoother="dirichlet").with_columns(
        weighting="system", system=pl.col("order").replace_strict({1: "unigrams", 2: "bigrams"})
    )
    weights = _weights(graphs.filter(share=shares[0]))
    tables = {
        "grid": (
            "Perplexity and attribution accuracy",
            compared(details.filter(order=1), by=["share", "smoother"], against=FGM),
        ),
        "bigrams": (
            "Bigrams, with Dirichlet smoothing",
            compared(orders, by=["share", "weighting"], against="unigrams"),
        ),
        "weights": (f"FGM's parameters at {shares[0]:.0%}, over members and smoothers", _overview(weights)),
        "members": (f"Each member's parameters at {shares[0]:.0%}", _by_member(weights)),
        "graphs": (f"The factor graphs at {shares[-1]:.0%}", _sizes(graphs.filter(share=shares[-1]))),
    }
    return Results("huang", tables, details, ("This community is simulated.",) * community.simulated)


class _Trials:
    """One split. Models are fitted at the least share and observe the rest, so all have one vocabulary."""

    def __init__(self, draw: ColdStartSplit, shares: Sequence[float], seed: int) -> None:
        corpus, validation = draw.corpus(shares[0], shares[-1]), draw.validation()
        self._draw = draw
        self._test = {user: draw.test(user) for user in draw.candidates}
        self._validation = {
            user: validation.filter(author=user)["wording"].to_list() for user in draw.candidates
        }
        self._unigrams, self._better_read = (
            PersonalLanguageModel(weighting="base", seed=seed, **_PAPERS_TEXT).fit(corpus) for _ in range(2)
        )
        self._bigrams = self._unigrams.variant(order=2)
        self._default = self._unigrams.variant(weighting="shared")
        self._better_read.observe(validation.select(POSTS.names()).to_dicts())

    def at(self, share: float) -> Iterator[tuple[Row, list[MemberModel]]]:
        """Call with rising shares."""
        training = self._draw.training(share).select(POSTS.names()).to_dicts()
        self._unigrams.observe(training)
        self._better_read.observe(training)
        for smoother, constants in _CONSTANTS.items():
            tuned = ({"smoother": smoother, "smoothing": constant} for constant in constants)
            settings = min(tuned, key=self._validation_perplexity)
            models = [
                *(
                    (name, self._unigrams.variant(weighting=way, **settings))
                    for name, way in _WEIGHTINGS.items()
                ),
                ("Default", self._default.variant(**settings)),
                ("Base + validation", self._better_read.variant(**settings)),
            ]
            if smoother == "dirichlet":
                models.append(("Default, own smoothing", self._default))
                models += [
                    (name, self._bigrams.variant(weighting=_WEIGHTINGS[name], **settings))
                    for name in (BASE, FGM)
                ]
            for name, model in models:
                members = [model.member(user, held_out=texts) for user, texts in self._validation.items()]
                row = {"smoother": smoother, "system": name, "order": model.order}
                yield row | self._tested(model, members), members

    def _validation_perplexity(self, settings: Mapping[str, Any]) -> float:
        model = self._unigrams.variant(**settings)
        return _perplexity([model.member(user) for user in self._validation], self._validation)

    def _tested(self, model: PersonalLanguageModel, members: Sequence[MemberModel]) -> Row:
        authors, texts = zip(*((user, text) for user, own in self._test.items() for text in own), strict=True)
        right = [
            guess.author == author
            for guess, author in zip(model.attribute(texts, members), authors, strict=True)
        ]
        return {"perplexity": _perplexity(members, self._test), "accuracy": float(np.mean(right))}


def _perplexity(members: Sequence[MemberModel], texts: Mapping[str, list[str]]) -> float:
    """The geometric mean over members."""
    return float(np.exp(np.mean(np.log([member.perplexity(texts[member.user]) for member in members]))))


def _described(member: MemberModel) -> Row:
    sizes = {"user": member.user, "variables": member.variables, "edges": member.edges}
    return sizes | {OWN_SHARE: member.own_share} | member.alpha | member.beta


def _weights(graphs: pl.DataFrame) -> pl.DataFrame:
    """Each parameter's mean over the splits for each member and smoother, and whether it is above zero."""
    keys = ["user", "smoother"]
    values = graphs.drop("share", "variables", "edges").unpivot(index=keys, variable_name="parameter")
    means = values.group_by(*keys, "parameter", maintain_order=True).agg(
        pl.mean("value"), error=pl.std("value") / pl.len().sqrt(), splits=pl.len()
    )
    p_values = t_test(means["value"].to_numpy(), means["error"].to_numpy(), means["splits"][0])
    return means.with_columns(above_zero=(pl.col("value") > 0) & (pl.Series(p_values) / 2 < 0.05))


def _overview(weights: pl.DataFrame) -> pl.DataFrame:
    own = weights.filter(parameter=OWN_SHARE).select("user", "smoother", own="value")
    return (
        weights.join(own, ["user", "smoother"], maintain_order="left")
        .group_by("parameter", maintain_order=True)
        .agg(
            pl.mean("value"),
            correlation_with_own_share=pl.corr("value", "own").fill_nan(None),
            significantly_above_zero=pl.sum("above_zero").cast(pl.Int64),
            n=pl.len().cast(pl.Int64),
        )
    )


def _by_member(weights: pl.DataFrame) -> pl.DataFrame:
    return weights.pivot("parameter", index=["user", "smoother"], values="value").sort(
        "user", maintain_order=True
    )


def _sizes(graphs: pl.DataFrame) -> pl.DataFrame:
    sizes = graphs.unpivot(["variables", "edges"], variable_name="statistic").cast({"value": pl.Float64})
    return sizes.group_by("statistic", maintain_order=True).agg(
        pl.mean("value"), least=pl.min("value").cast(pl.Int64), most=pl.max("value").cast(pl.Int64)
    )
