"""Encoding beside all-MiniLM-L6-v2 under onnxruntime, and `similar` among ever more conversations."""

import argparse

import numpy as np
import polars as pl

import chimein
from benchmarks.harness import community, duration, medians, row, versus
from benchmarks.recommender import typical
from chimein.index import IndexWriter
from chimein.text import wording_of
from chimein.vectors import Trainer

MINILM, TEXTS = "Xenova/all-MiniLM-L6-v2", 2000
COMMUNITIES = ("pheme", 100_000), ("reddit-technology", 28_000), ("r-devel", 60_000)


def minilm():
    """At its quickest: quantised, cut at 128 tokens, in batches of like lengths, on every core."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokeniser = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
    tokeniser.enable_truncation(128)
    tokeniser.enable_padding()
    session = onnxruntime.InferenceSession(hf_hub_download(MINILM, "onnx/model_quantized.onnx"))

    def encode(texts):
        texts = sorted((text[:2000] for text in texts), key=len)
        for start in range(0, len(texts), 16):
            batch = tokeniser.encode_batch(texts[start : start + 16])
            ids, mask = np.array([one.ids for one in batch]), np.array([one.attention_mask for one in batch])
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})

    return encode


def encoding():
    row("Encoding, from text", "chimein", "Peer", "Its time", "Ratio", "Target")
    row(*["---"] * 6)
    peer = minilm()
    for name, size in COMMUNITIES:
        posts = community(name, size)
        index = IndexWriter.of(posts).index
        vectors = Trainer(index, seed=0).learn(index.shown[:-TEXTS]).model
        texts = wording_of(posts.posts.tail(TEXTS)).to_list()
        ours, theirs = medians(lambda: vectors.encode(texts), lambda: peer(texts), runs=1)  # noqa: B023
        versus(f"{TEXTS:,} posts of {name}", ours, "all-MiniLM-L6-v2", theirs, 100)


def many_conversations(count):
    """Of two posts each. A text is the start of one post and the end of another, so that few are copies."""
    texts = pl.concat(community(*one).posts["text"].str.slice(0, 400) for one in COMMUNITIES)
    rng, number = np.random.default_rng(0), pl.int_range(2 * count)
    first = rng.integers(len(texts), size=count).repeat(2) + np.tile([0, 1], count)
    second = first + rng.integers(2, 50, size=2 * count)
    halves = (texts.gather(rows % len(texts)) for rows in (first, second))
    return pl.select(
        post_id=number.cast(pl.String),
        conversation_id=(number // 2).cast(pl.String),
        author=pl.Series(rng.integers(count // 5, size=2 * count)).cast(pl.String),
        created_at=1_500_000_000 + 30 * number,
        text=next(halves).str.head(120) + " " + next(halves).str.tail(120),
    )


def searching(sizes):
    row("Conversations", "`similar`", "Of a draft", "`answered=True`")
    row(*["---"] * 4)
    for count in sizes:
        posts = many_conversations(count)
        similar = chimein.Recommender().fit(chimein.read(posts)).similar
        asked = posts.sample(300, seed=0)
        seconds = (
            typical(similar, asked["conversation_id"]),
            typical(lambda text: similar(text=text), asked["text"]),  # noqa: B023
            typical(lambda one: similar(one, answered=True), asked["conversation_id"]),  # noqa: B023
        )
        row(f"{count:,}", *map(duration, seconds))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--sizes", nargs="*", type=int, default=[100_000, 1_000_000])
    encoding()
    print()
    searching(parser.parse_known_args()[0].sizes)


if __name__ == "__main__":
    main()
