"""The words of opening posts, counted as they arrive, and a search of them."""

from array import array
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import polars as pl

from chimein.community import Community
from chimein.evaluation.playback import Record
from chimein.ids import Ids
from chimein.kernels import Doubles, Ints
from chimein.text import Language, TokenKind, Tokens, kind_of, tokenise, wording_of

_WORDING = dict.fromkeys(["conversation_id", "title", "text"], pl.String)
_SIGNS = TokenKind.PUNCTUATION, TokenKind.EMOJI
_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75
_QUERY_WORDS = 100


class OpeningWords:
    """Stems without stop words. A word's rarity counts only the openings that have been shown."""

    def fit(self, community: Community) -> None:
        self.conversations, self.stems = Ids(), Ids()
        self.texts: list[Ints] = []
        """Each conversation's stems, in order."""
        self.spread: Counter[int] = Counter()
        """The number of openings that have each stem."""
        tokens = self._new_openings(community.posts)
        self._language = Language.of(tokens.lexicon.names, tokens.counts())
        self._take(tokens)

    def observe(self, posts: list[Record], follows: list[Record]) -> None:
        self._take(self._new_openings(pl.DataFrame(posts, _WORDING)))

    def _new_openings(self, posts: pl.DataFrame) -> Tokens:
        firsts = posts.unique("conversation_id", keep="first", maintain_order=True)
        known = len(self.conversations)
        numbers = self.conversations.add_all(firsts["conversation_id"].to_list())
        return tokenise(wording_of(firsts.filter(numbers >= known)))

    def _take(self, tokens: Tokens) -> None:
        words, stop_words = tokens.lexicon.names, self._language.stop_words
        stem_of = self.stems.add_all(self._language.stems(words))
        kept = np.array([word not in stop_words and kind_of(word) not in _SIGNS for word in words], bool)
        for start, stop in pairwise(tokens.offsets):
            ids = tokens.ids[start:stop]
            self._add(stem_of[ids[kept[ids]]])

    def _add(self, text: Ints) -> None:
        self.texts.append(text)
        self.spread.update(set(text.tolist()))


class Bm25(OpeningWords):
    """A search of the earlier opening posts for the first hundred words of this one, as Lucene scores it."""

    def __init__(self) -> None:
        self._lengths = array("i")
        self._postings: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))

    def similar(self, conversation_id: str, k: int) -> list[str]:
        own = self.conversations.find(conversation_id)
        best = np.argsort(-self.scores(own)[:own], kind="stable")[:k]
        return [self.conversations[number] for number in best.tolist()]

    def scores(self, own: int) -> Doubles:
        lengths, scores = np.array(self._lengths), np.zeros(len(self.texts))
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * lengths / (lengths.mean() or 1))
        for stem, repeats in Counter(self.texts[own][:_QUERY_WORDS].tolist()).items():
            found, counts = np.array(self._postings[stem]).reshape(-1, 2).T
            rarity = np.log((len(self.texts) + 1) / (self.spread[stem] + 0.5))
            scores[found] += repeats * rarity * counts / (counts + damping[found])
        return scores

    def _add(self, text: Ints) -> None:
        for stem, count in Counter(text.tolist()).items():
            self._postings[stem].extend((len(self.texts), count))
        self._lengths.append(len(text))
        super()._add(text)
