"""Social text as tokens: words, links, mentions, hashtags, emoji and punctuation, in any script."""

import html
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from chimein import parallel
from chimein.ids import NOBODY, Ids
from chimein.kernels import Ints, Longs
from chimein.storage.arrays import take_rows
from chimein.text import scanner

MAX_TEXT_LENGTH = 20_000
"""The characters of a post that models read. What lies beyond is nearly always a pasted log."""

SHARD_CHARACTERS = 1_000_000
_LINK = "://"


class TokenKind(IntEnum):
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

    def take(self, texts: Longs) -> "Tokens":
        """A copy of the texts at these positions."""
        offsets, items = take_rows(self.offsets, texts)
        return Tokens(self.lexicon, self.ids[items], offsets)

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
    for distinct, numbers, ends in parallel.each(lambda shard: _scan(texts[shard]), _shards(texts)):
        found = lexicon.find_all(distinct)  # A token that the lexicon has is already spelled its way.
        new = np.flatnonzero(found == NOBODY)
        found[new] = lexicon.add_all([_spell(distinct[token]) for token in new.tolist()])
        ids.append(found.take(numbers))
        offsets.append(ends[1:] + offsets[-1][-1])
    return Tokens(lexicon, np.concatenate(ids), np.concatenate(offsets))


def wording_of(posts: pl.DataFrame) -> pl.Series:
    """What the models read of each post: its title, if it has one, and its text."""
    if posts["title"].null_count() == len(posts):
        return posts["text"]
    return posts.select(pl.concat_str("title", "text", separator="\n", ignore_nulls=True)).to_series()


def kind_of(token: str) -> TokenKind:
    if token.isalpha():
        return TokenKind.WORD
    if token.startswith(_LINK):
        return TokenKind.LINK
    if token[0] in "@#" and token.strip(token[0]):
        return TokenKind.MENTION if token[0] == "@" else TokenKind.HASHTAG
    if token.isdigit():
        return TokenKind.NUMBER
    if token[0].isalnum() or (token[0] == "_" and token.strip("_")):
        return TokenKind.WORD
    return (
        TokenKind.EMOJI
        if scanner.class_of(token[0]) in (scanner.SYMBOL, scanner.FLAG)
        else TokenKind.PUNCTUATION
    )


def is_unspaced(token: str) -> bool:
    """Whether it is a pair of characters, or one, from a script that is written without spaces."""
    return scanner.class_of(token[0]) == scanner.UNSPACED


def mention_of(handle: str) -> str:
    """The token that mentions `handle`. Of a federated "name@server", mentions show only the name."""
    return "@" + normalise(handle).lstrip("@").partition("@")[0]


def _shards(texts: Sequence[str] | pl.Series) -> list[slice]:
    if len(texts) * MAX_TEXT_LENGTH <= SHARD_CHARACTERS:
        return [slice(None)]
    lengths = texts.str.len_bytes().to_numpy() if isinstance(texts, pl.Series) else list(map(len, texts))
    ends = np.cumsum(np.minimum(lengths, MAX_TEXT_LENGTH) + 1, dtype=np.int64)
    return parallel.weighted_shards(np.append(0, ends), SHARD_CHARACTERS)


def normalise(text: str) -> str:
    text = text[:MAX_TEXT_LENGTH]
    if "&" in text:
        text = html.unescape(text)
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).lower().replace("’", "'")


def _scan(texts: Sequence[str] | pl.Series) -> tuple[list[str], Ints, Longs]:
    return scanner.scan(list(map(normalise, texts.to_list() if isinstance(texts, pl.Series) else texts)))


def _spell(token: str) -> str:
    if token.isalnum():
        return token
    if token.startswith(("http://", "https://", "www.")):
        return _LINK + token.rpartition(_LINK)[2].removeprefix("www.")
    return "@" + token[2:] if token.startswith("u/") else token.replace("\ufe0f", "")
