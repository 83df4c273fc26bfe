"""From posts to a corpus: in this process, or on workers that each read their own files."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from chimein import parallel
from chimein.cluster import Cluster
from chimein.community import SIMULATED, Community
from chimein.errors import require
from chimein.files import PathLike
from chimein.kernels import Longs
from chimein.progress import track
from chimein.text import Tokens, tokenise, wording_of
from chimein.topic_discourse.corpus import Corpus
from chimein.topic_discourse.vocabulary import BagsOfWords, TopicVocabulary, word_uses

SHARD_TOKENS = 4_000_000
OUTLINE = ["post_id", "conversation_id", "parent_id", "author", "created_at", "edited_at", "public"]
_NUMBERED = ("text", "title", "url")


class Loaded(NamedTuple):
    community: Community
    corpus: Corpus
    vocabulary: TopicVocabulary
    uses: Counter[str]


class File(NamedTuple):
    """What a worker makes of one file."""

    path: str
    outline: pl.DataFrame
    tokens: Tokens
    simulated: bool


def load_here(community: Community, tokens: Tokens | None, size: int) -> Loaded:
    """Shard `community` for this process's threads, over its `size` commonest words."""
    posts = tokenise(wording_of(community.posts)) if tokens is None else tokens
    require(len(posts) == len(community), "tokens must hold one text for each of the community's posts")
    uses = word_uses(posts)
    vocabulary = TopicVocabulary.of(uses, size)
    word_of = vocabulary.numbers(posts.lexicon.names)
    runs = parallel.weighted_shards(
        posts.offsets, min(SHARD_TOKENS, len(posts.ids) // parallel.thread_count() + 1)
    )
    bags = parallel.run(lambda run: BagsOfWords.of(posts.rows(run), word_of, vocabulary.topical), runs)
    rows = [np.arange(run.start, run.stop) for run in runs]
    corpus = Corpus.of(parallel.LocalShards(bags), rows, community.conversation_of, community.author_of)
    return Loaded(community, corpus, vocabulary, uses)


def load_on(cluster: Cluster, source: PathLike, size: int) -> Loaded:
    """One shard for each Parquet file of `source`. Only ids, times and word counts come back here."""
    from chimein.readers import read_tables

    (paths,) = cluster.map(_list, None, [source])
    require(bool(paths), f"{source}: no .parquet files; a cluster reads a Parquet file, folder or glob")
    count = len(paths)
    files = cluster.shards(_read, None, paths)
    outlines, simulated = zip(
        *track(files.map(_outline, None, [None] * count), "Tokenising", count), strict=True
    )

    # In place of its words each copy carries its row in the files, through merging, sorting and threading.
    starts = np.cumsum([0, *map(len, outlines)])
    outline = read_tables(dict(zip(paths, map(_numbered, outlines, starts.tolist()), strict=True)))
    text, title, copy = (outline.posts[name].cast(pl.Int64, strict=False) for name in _NUMBERED)
    origin = text.fill_null(copy).to_numpy()
    posts = outline.posts.with_columns(pl.lit(None, pl.String).alias(name) for name in ("title", "url"))
    community = Community(posts, outline.follows, simulated=any(simulated))
    rows, kept = _by_file(origin, starts)

    # After a partial edit, a post's title is in another row than its text.
    apart = (title != pl.Series(origin)).arg_true()
    titles = pl.Series(dtype=pl.String).clear(len(origin))
    if len(apart):
        asked, title_rows = _by_file(title.gather(apart).to_numpy(), starts)
        found = pl.concat(files.map(_titles, None, title_rows))
        titles = titles.scatter(apart.gather(np.concatenate(asked)), found)
    tokens = files.derive(
        _kept, None, [(own, titles.gather(held)) for own, held in zip(kept, rows, strict=True)]
    )

    uses: Counter[str] = Counter()
    for part in tokens.map(_uses, None, [None] * count):
        uses.update(part)
    vocabulary = TopicVocabulary.of(uses, size)
    bags = tokens.derive(_bags, vocabulary, [None] * count)
    return Loaded(
        community, Corpus.of(bags, rows, community.conversation_of, community.author_of), vocabulary, uses
    )


def _list(_: None, source: PathLike) -> list[str]:
    from chimein.readers.archives import paths_in

    names = [str(path) for path in paths_in(source) if path.suffix == ".parquet"]
    return [name for name in names if not name.endswith(".follows.parquet")]


def _read(_: None, path: str) -> File:
    from chimein.readers import posts_table

    posts = posts_table(path)
    outline = posts.select(*OUTLINE, pl.col("text", "title").is_not_null())
    return File(path, outline, _tokenised(posts), SIMULATED in pl.read_parquet_metadata(path))


def _tokenised(posts: pl.DataFrame) -> Tokens:
    return tokenise(wording_of(posts.with_columns(posts["text"].fill_null(""))))


def _numbered(outline: pl.DataFrame, start: int) -> pl.DataFrame:
    """`outline` with each row's number for its text and title, if it has them, and always for its url."""
    row = pl.int_range(start, start + len(outline)).cast(pl.String)
    return outline.with_columns(text=pl.when("text").then(row), title=pl.when("title").then(row), url=row)


def _by_file(rows: Longs, starts: Longs) -> tuple[list[Longs], list[Longs]]:
    """For each file, which of `rows` are in it, and their numbers there."""
    order = np.argsort(rows)
    held = np.split(order, np.searchsorted(rows[order], starts[1:-1]))
    return held, [rows[some] - start for some, start in zip(held, starts[:-1], strict=True)]


def _outline(file: File, *_: None) -> tuple[pl.DataFrame, bool]:
    return file.outline, file.simulated


def _titles(file: File, _: None, rows: Longs) -> pl.Series:
    from chimein.readers import posts_table

    return posts_table(file.path)["title"].gather(rows) if len(rows) else pl.Series(dtype=pl.String)


def _kept(file: File, _: None, wanted: tuple[Longs, pl.Series]) -> Tokens:
    """The tokens of some rows, under the titles that other rows give them."""
    from chimein.readers import posts_table

    rows, titles = wanted
    if titles.count():
        posts = posts_table(file.path)[rows]
        return _tokenised(posts.with_columns(title=titles.fill_null(posts["title"])))
    return file.tokens if len(rows) == len(file.tokens) else file.tokens.take(rows)


def _uses(tokens: Tokens, *_: None) -> Counter[str]:
    return word_uses(tokens)


def _bags(tokens: Tokens, vocabulary: TopicVocabulary, _: None) -> BagsOfWords:
    return vocabulary.bags(tokens)
