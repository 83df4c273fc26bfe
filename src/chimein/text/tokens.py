"""Social text as tokens: words, links, mentions, hashtags, emoji and punctuation, in any script."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from chimein import parallel
from chimein.ids import Ids
from chimein.kernels import Ints, Longs
from chimein.text import scanner

MAX_TEXT_LENGTH = 20_000
"""The characters of a post that models read. What lies beyond is nearly always a pasted log."""

SHARD_POSTS = 4096
_LINK = "://"


class Kind(IntEnum):
    WORD = 0
    NUMBER = 1
    LINK = 2
    MENTION = 3
    HASHTAG = 4
    EMOJI = 5
    PUNCTUATION = 6


@dataclass(frozen=True)
class Tokens:
    """Tokenised texts: text `i` is `ids[offsets[i]:offsets[i + 1]]`, as numbers in `lexicon`."""

    lexicon: Ids
    ids: Ints
    offsets: Longs

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, text: int) -> list[str]:
        return [self.lexicon[token] for token in self.ids[self.offsets[text] : self.offsets[text + 1]]]

    def rows(self, shard: slice) -> "Tokens":
        """A run of the texts, without a copy of their tokens."""
        start, stop, _ = shard.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return Tokens(self.lexicon, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def counts(self) -> Longs:
        """How often each token of the lexicon occurs."""
        counts = np.zeros(len(self.lexicon), np.int64)
        np.add.at(counts, self.ids, 1)  # `bincount` would first copy every id to 64 bits.
        return counts


def tokenise(texts: Sequence[str] | pl.Series, lexicon: Ids | None = None) -> Tokens:
    """Split texts into lower-case tokens, adding new ones to `lexicon`.

    A link is kept as "://host", and Reddit's "u/name" as "@name". Scripts written without spaces give
    overlapping pairs of characters.
    """
    lexicon = Ids() if lexicon is None else lexicon
    ids, offsets = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    shards = parallel.even_shards(len(texts), SHARD_POSTS)
    for distinct, numbers, ends in parallel.each(lambda shard: _scan(texts[shard]), shards):
        ids.append(lexicon.add_all(distinct).take(numbers))
        offsets.append(ends[1:] + offsets[-1][-1])
    return Tokens(lexicon, np.concatenate(ids), np.concatenate(offsets))


def wording_of(posts: pl.DataFrame) -> pl.Series:
    """What the models read of each post: its title, if it has one, and its text."""
    if posts["title"].null_count() == len(posts):
        return posts["text"]
    return posts.select(pl.concat_str("title", "text", separator="\n", ignore_nulls=True)).to_series()


def kind_of(token: str) -> Kind:
    if token.startswith(_LINK):
        return Kind.LINK
    if token[0] in "@#" and token.strip(token[0]):
        return Kind.MENTION if token[0] == "@" else Kind.HASHTAG
    if token.isdigit():
        return Kind.NUMBER
    if token[0].isalnum() or (token[0] == "_" and token.strip("_")):
        return Kind.WORD
    return Kind.EMOJI if scanner.class_of(token[0]) in (scanner.SYMBOL, scanner.FLAG) else Kind.PUNCTUATION


def mention_of(handle: str) -> str:
    """The token that mentions `handle`. Of a federated "name@server", mentions show only the name."""
    return "@" + _normalise(handle).lstrip("@").partition("@")[0]


def _normalise(text: str) -> str:
    return unicodedata.normalize("NFKC", html.unescape(text[:MAX_TEXT_LENGTH])).lower().replace("’", "'")


def _scan(texts: Sequence[str] | pl.Series) -> tuple[list[str], Ints, Longs]:
    """One shard's distinct tokens, each token's number among them, and each text's offset."""
    plain = [_normalise(text) for text in (texts.to_list() if isinstance(texts, pl.Series) else texts)]
    joined = " ".join(plain) + " "
    points = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
    ends = np.cumsum([len(text) + 1 for text in plain])
    spans, offsets = scanner.find_spans(points, scanner.classify(points), ends)
    numbers, firsts = scanner.number_spans(points, spans)
    found = [joined[start:end] for start, end in zip(*firsts.T.tolist(), strict=True)]
    return [token if token.isalnum() else _spell(token) for token in found], numbers, offsets


def _spell(token: str) -> str:
    if token.startswith(("http://", "https://", "www.")):
        return _LINK + token.rpartition(_LINK)[2].removeprefix("www.")
    return "@" + token[2:] if token.startswith("u/") else token.replace("\ufe0f", "")
