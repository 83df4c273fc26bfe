"""Which tokens count as terms, and how often the community uses each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from chimein.kernels import Doubles, Longs
from chimein.modelfile import Contents
from chimein.text import Kind, Language, Tokens, kind_of


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`terms` are commonest first and then alphabetical, so their numbers depend on the text alone."""

    language: Language
    terms: list[str]
    counts: Longs

    @classmethod
    def of(cls, tokens: Tokens, min_count: int, language: Language | None = None) -> "Vocabulary":
        uses = tokens.counts()
        language = language or Language.of(tokens.lexicon.names, uses)
        used = np.flatnonzero(uses).tolist()
        counts: Counter[str] = Counter()
        terms = terms_of([tokens.lexicon[token] for token in used], language)
        for term, count in zip(terms, uses[used].tolist(), strict=True):
            if term is not None:
                counts[term] += count
        kept = sorted(term for term, count in counts.items() if count >= min_count)
        kept.sort(key=counts.__getitem__, reverse=True)
        return cls(language, kept, np.array([counts[term] for term in kept], np.int64))

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def total(self) -> int:
        return max(int(self.counts.sum()), 1)

    @cached_property
    def probability(self) -> Doubles:
        """The community's model, which sums to 1 over `terms`."""
        return self.counts / self.total

    @property
    def floor(self) -> float:
        """The probability of a term that is too rare or too new to be listed: that of one use."""
        return 1 / self.total

    def to_contents(self) -> Contents:
        table = pl.DataFrame({"term": pl.Series(self.terms, dtype=pl.String), "count": self.counts})
        return {"language": self.language.code, "terms": table}

    @classmethod
    def from_contents(cls, contents: Contents) -> "Vocabulary":
        table = contents["terms"]
        return cls(Language(contents["language"]), table["term"].to_list(), table["count"].to_numpy())


def terms_of(tokens: Sequence[str], language: Language) -> list[str | None]:
    """Each token's term: a word's stem, a hashtag as it is, and None for stop words and the rest."""
    stop_words = language.stop_words

    def term(token: str, stem: str) -> str | None:
        kind = kind_of(token)
        if kind == Kind.WORD and token not in stop_words:
            return stem or token
        return token if kind == Kind.HASHTAG else None

    return list(map(term, tokens, language.stems(tokens)))
