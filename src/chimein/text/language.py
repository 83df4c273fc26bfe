"""A community's main language, for its stop words and stems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import numpy as np
import Stemmer

from chimein.errors import require
from chimein.kernels import Longs

TELLING_WORDS = 200
LONGEST_FUNCTION_WORD = 4
"""Of a language with no Snowball list. Keeping a long function word costs less than dropping a subject."""

_ELISIONS = {"fr": "c d j l m n qu s t", "it": "all c d dall dell l nell sull"}


@dataclass(frozen=True)
class Language:
    code: str
    """ISO 639-1, such as "en"."""

    @classmethod
    def of(cls, tokens: Sequence[str], counts: Longs) -> "Language":
        """The language whose common words cover most uses of the commonest words; English on a tie."""
        import stopwordsiso

        commonest = np.argsort(-counts, kind="stable")[:TELLING_WORDS].tolist()
        uses = {tokens[i]: int(counts[i]) for i in commonest if tokens[i].isalpha()}

        def coverage(code: str) -> int:
            return sum(uses[word] for word in uses.keys() & stopwordsiso.stopwords(code))

        return cls(max(["en", *sorted(stopwordsiso.langs())], key=coverage))

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """Function words: Snowball's list, or for other languages the short ones of `common_words`."""
        common, listed = self.common_words, files("chimein.text") / "stop_words" / f"{self.code}.txt"
        if not listed.is_file():
            return frozenset(word for word in common if len(word) <= LONGEST_FUNCTION_WORD)
        words = listed.read_text("utf-8").split()
        elided = (f"{short}'{word}" for short in _ELISIONS.get(self.code, "").split() for word in words)
        return frozenset(words).union(elided)  # "c'est" is one token.

    @cached_property
    def common_words(self) -> frozenset[str]:
        """The Stopwords ISO list. Besides function words it has subjects, such as "computer" and "война"."""
        import stopwordsiso

        require(stopwordsiso.has_lang(self.code), f"no stop words for {self.code!r}; use a code such as 'en'")
        return frozenset(stopwordsiso.stopwords(self.code))

    def stems(self, words: Sequence[str]) -> list[str]:
        """Snowball stems; the words themselves where Snowball lacks the language."""
        try:
            stemmer = Stemmer.Stemmer(self.code, 0)  # One per call: a stemmer is not thread-safe.
        except KeyError:
            return list(words)
        return list(stemmer.stemWords(words))
