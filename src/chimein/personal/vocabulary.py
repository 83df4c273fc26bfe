"""Which tokens count as terms, and how often the community uses each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from chimein.kernels import Doubles, Longs
from chimein.storage.arrays import COUNTS, Contents, checked, checked_table, verify
from chimein.text import Language, TokenKind, Tokens, kind_of

MOST_TERMS = 250_000
_CONTENT = TokenKind.WORD, TokenKind.HASHTAG


@dataclass(frozen=True, eq=False)
class TermVocabulary:
    """A model's terms and their counts: commonest first, then alphabetical, so numbering is repeatable."""

    language: Language
    stop_words: frozenset[str]
    """As at the fit: a word left out of the counts would otherwise pass for a very rare one."""
    terms: list[str]
    counts: Longs
    every_token: bool
    """Whether stop words, mentions, numbers, links, emoji and punctuation are terms too."""

    @classmethod
    def of(cls, tokens: Tokens, min_count: int, *, every_token: bool = False) -> "TermVocabulary":
        uses = tokens.counts()
        language = Language.of(tokens.lexicon.names, uses)
        reader = cls(language, language.stop_words, [], uses[:0], every_token)
        used = np.flatnonzero(uses).tolist()
        counts: Counter[str] = Counter()
        terms = reader.terms_of([tokens.lexicon[token] for token in used])
        for term, count in zip(terms, uses[used].tolist(), strict=True):
            if term is not None:
                counts[term] += count
        kept = sorted(term for term, count in counts.items() if count >= min_count)
        kept.sort(key=counts.__getitem__, reverse=True)
        del kept[MOST_TERMS:]
        return replace(reader, terms=kept, counts=np.array([counts[term] for term in kept], np.int64))

    def terms_of(self, tokens: Sequence[str]) -> list[str | None]:
        """Each token's term, listed or not; None for a token that models pass over."""
        content = list(filter(self.is_content, tokens))
        terms = {
            token: token if token[0] == "#" else stem or token
            for token, stem in zip(content, self.language.stems(content), strict=True)
        }
        return [terms.get(token, token if self.every_token else None) for token in tokens]

    def is_content(self, token: str) -> bool:
        return token not in self.stop_words and kind_of(token) in _CONTENT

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
        return {
            "language": self.language.code,
            "stop_words": sorted(self.stop_words),
            "terms": table,
            "every_token": self.every_token,
        }

    @classmethod
    def from_contents(cls, contents: Contents) -> "TermVocabulary":
        table = checked_table(contents["terms"], {"term": pl.String, "count": pl.Int64}, "term")
        terms, counts = (
            table["term"].to_list(),
            checked(table["count"].to_numpy(), np.int64, None, within=COUNTS),
        )
        verify(len(terms) <= MOST_TERMS and counts.all(), "the vocabulary is not one that a fit makes")
        language = Language(str(contents["language"]))
        # A file that lists none was fitted without any of the common words.
        stop_words = frozenset(map(str, contents.get("stop_words", language.common_words)))
        return cls(language, stop_words, terms, counts, contents["every_token"])
