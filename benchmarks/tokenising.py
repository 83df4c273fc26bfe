"""Tokenising and counting, beside scikit-learn's CountVectorizer."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.harness import community, duration, medians, row, versus
from chimein.text import tokenise, wording_of


def compare(label: str, texts: pl.Series, **peer_options: object) -> None:
    listed = texts.to_list()
    ours, theirs = medians(
        lambda: tokenise(texts).counts(), lambda: CountVectorizer(**peer_options).fit_transform(listed)
    )
    versus(f"Tokenise and count {len(texts):,} {label}", ours, "CountVectorizer", theirs, 3)


def chinese(posts: int) -> pl.Series:
    """Random two-character words with Zipf's frequencies, and no spaces."""
    rng = np.random.default_rng(0)
    words = 0x4E00 + rng.zipf(1.2, (20_000, 2)) % 3000
    points = words[rng.zipf(1.1, (posts, 20)) % len(words)].reshape(posts, -1)
    return pl.Series(points.astype(np.uint32).view("U40").ravel())


def main() -> None:
    short = wording_of(community("pheme", 100_000).posts)
    compare("short posts", short)
    compare("e-mails", wording_of(community("r-devel", 60_000).posts))
    compare("simulated Chinese posts", chinese(50_000), analyzer="char", ngram_range=(2, 2))
    lexicon, some = tokenise(short).lexicon, short[:1000].to_list()
    (seconds,) = medians(lambda: [tokenise([text], lexicon) for text in some])
    row("Tokenise one live post", duration(seconds / len(some)), "", "", "", "")


if __name__ == "__main__":
    main()
