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
OUTLINE = ["post_id", "conversation_id", "parent_id", "author", "created_at", "edited_at"]


class Loaded(NamedTuple):
    community: Community
    corpus: Corpus
    vocabulary: TopicVocabulary
    uses: Counter[str]


class File(NamedTuple):
    """What a worker makes of one file."""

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
    from chimein.readers import read

    (paths,) = cluster.map(_list, None, [source])
    require(bool(paths), f"{source}: no .parquet files; a cluster reads a Parquet file, folder or glob")
    count = len(paths)
    files = cluster.shards(_read, None, paths)
    outlines, marks = zip(*track(files.map(_outline, None, [None] * count), "Tokenising", count), strict=True)

    # In place of its text each post carries its row in the files, through merging, sorting and threading.
    outline = read(pl.concat(outlines).with_columns(text=pl.int_range(pl.len()).cast(pl.String)))
    community = Community(outline.posts, outline.follows, simulated=any(marks))
    origin = community.posts["text"].cast(pl.Int64).to_numpy()
    starts = np.cumsum([0, *map(len, outlines)])
    order = np.argsort(origin)
    rows = np.split(order, np.searchsorted(origin[order], starts[1:-1]))
    tokens = files.derive(
        _kept, None, [origin[held] - start for held, start in zip(rows, starts[:-1], strict=True)]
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
    return File(posts[OUTLINE], tokenise(wording_of(posts)), SIMULATED in pl.read_parquet_metadata(path))


def _outline(file: File, *_: None) -> tuple[pl.DataFrame, bool]:
    return file.outline, file.simulated


def _kept(file: File, _: None, rows: Longs) -> Tokens:
    return file.tokens if len(rows) == len(file.tokens) else file.tokens.take(rows)


def _uses(tokens: Tokens, *_: None) -> Counter[str]:
    return word_uses(tokens)


def _bags(tokens: Tokens, vocabulary: TopicVocabulary, _: None) -> BagsOfWords:
    return vocabulary.bags(tokens)
