"""The joint model beside tomotopy, implicit and LightFM. Every side may use every core."""

import time
from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise

import numpy as np
import polars as pl
import tomotopy
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix, hstack, identity
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from threadpoolctl import threadpool_limits

from benchmarks.harness import community, duration, medians, row, versus
from chimein import Community, TopicDiscourseModel, parallel
from chimein.text import wording_of
from chimein.topic_discourse.loading import load_here
from chimein.topic_discourse.preference import Interactions, Objective, Preferences
from chimein.topic_discourse.solvers import block_step, lbfgs_step
from chimein.topic_discourse.training import with_counts

DEFAULTS = TopicDiscourseModel()
FACTORS = DEFAULTS.topics + DEFAULTS.modes + 2  # The peers get a factor for each of our two biases.
THREADS = parallel.thread_count()
PEER_SWEEPS = 200

Scorer = Callable[[int, np.ndarray], np.ndarray]


def objective_of(posts: Community) -> Objective:
    return DEFAULTS.objective(
        Interactions.of(posts.author_of, posts.conversation_of, len(posts.members)),
        Interactions.of(posts.conversation_of, posts.author_of, len(posts.conversations)),
        DEFAULTS.small_below,  # Unscaled, as the peer has them.
    )


def matrix_of(posts: Community) -> csr_matrix:
    offsets, columns = Interactions.of(posts.author_of, posts.conversation_of, len(posts.members))
    return csr_matrix(
        (np.ones(len(columns), np.float32), columns, offsets), (len(offsets) - 1, len(posts.conversations))
    )


def random_start(posts: Community) -> Preferences:
    return Preferences.random(
        len(posts.members), len(posts.conversations), DEFAULTS.topics, DEFAULTS.modes, 0.5, 0
    )


def fit_als(matrix: csr_matrix) -> AlternatingLeastSquares:
    """Its default 15 iterations on our loss. Halving our scores, as λ = 1/2 does, doubles the ridge."""
    with parallel.plain_blas():  # As implicit advises.
        als = AlternatingLeastSquares(
            FACTORS, 2 * DEFAULTS.ridge, DEFAULTS.confidence, num_threads=THREADS, random_state=0
        )
        als.fit(matrix, show_progress=False)
    return als


def lda_of(documents: list[list[str]], topics: int) -> tomotopy.LDAModel:
    lda = tomotopy.LDAModel(k=topics, seed=0)
    lda.optim_interval = 0
    for document in filter(None, documents):
        lda.add_doc(document)
    return lda


def text_sweep(posts: Community, topics: int, sweeps: int = 10) -> None:
    """Both sides sweep the very same words. Ours also draws a mode for each post and a type for each word."""
    model = TopicDiscourseModel(topics=topics, rounds=2).fit(posts)
    corpus = load_here(posts, None, model.vocabulary).corpus
    documents = []
    for shard in corpus.shards.shards:
        words = shard.bags.words.astype(str).tolist()
        documents += [words[start:end] for start, end in pairwise(shard.bags.bounds[::2].tolist())]
    lda = lda_of(documents, topics)
    lda.train(30, workers=THREADS)
    sides = model._state.preferences
    priors = sides.conversations.shares(), np.vstack([sides.members.shares(), sides.members.shares(slice(1))])
    labels = model.labels.select("topic", "mode").to_numpy(order="c", writable=True)
    ours, theirs = medians(
        lambda: [corpus.sweep(model.words, labels, *priors, 0.0, seed) for seed in range(sweeps)],
        lambda: lda.train(sweeps, workers=THREADS),
    )
    rate = sum(map(len, documents)) * sweeps / ours / 1e6
    versus(
        f"Text sweep, K = {topics}, D = 10 ({rate:.0f} M tokens/s)",
        ours / sweeps,
        "tomotopy LDA",
        theirs / sweeps,
        2,
    )


def descend(solve: Callable[..., None], objective: Objective, start: Preferences, steps: int) -> Preferences:
    at = deepcopy(start)
    with parallel.plain_blas():
        for _ in range(steps):
            solve(objective, at)
    return at


def steps_to(target: float, objective: Objective, start: Preferences) -> int:
    for steps in range(1, 200):
        start = descend(block_step, objective, start, 1)
        if objective.value(start) <= target:
            return steps
    raise RuntimeError("the block solver did not reach the target")


def preference_step(posts: Community) -> None:
    matrix, objective, start = matrix_of(posts), objective_of(posts), random_start(posts)
    als = fit_als(matrix)
    x, y = als.user_factors.astype(float), als.item_factors.astype(float)
    scores = (x[objective.joined.rows] * y[objective.joined.columns]).sum(axis=1)
    loss = ((x.T @ x) * (y.T @ y)).sum() + (DEFAULTS.confidence * (scores - 1) ** 2 - scores**2).sum()
    steps = steps_to(loss + als.regularization * ((x**2).sum() + (y**2).sum()), objective, start)
    ours, theirs = medians(lambda: descend(block_step, objective, start, steps), lambda: fit_als(matrix))
    versus(f"Preferences to one loss ({steps} steps against 15)", ours, "implicit ALS", theirs, 2)
    versus("One preference step", ours / steps, "implicit ALS", theirs / als.iterations, 2)


def solvers(posts: Community, lbfgs_steps: int = 100) -> None:
    """The whole objective, links included, with the labels of a fitted model."""
    labels = TopicDiscourseModel().fit(posts).labels.select("topic", "mode").to_numpy()
    objective = with_counts(objective_of(posts), DEFAULTS, posts.author_of, posts.conversation_of, labels)
    start = random_start(posts)
    start.conversations.align(objective.topic_counts)
    began = time.perf_counter()
    reached = descend(lambda *given: lbfgs_step(*given, lbfgs_steps), objective, start, 1)
    theirs = time.perf_counter() - began
    steps = steps_to(objective.value(reached), objective, start)
    (ours,) = medians(lambda: descend(block_step, objective, start, steps))
    versus(f"Blocks to one objective ({steps} steps against {lbfgs_steps})", ours, "our L-BFGS", theirs, 1)


def whole_fit(name: str, posts: Community) -> None:
    def peers() -> None:
        vectoriser = CountVectorizer(max_features=DEFAULTS.vocabulary)
        counts = vectoriser.fit_transform(wording_of(posts.posts).to_list())
        words = vectoriser.get_feature_names_out()[np.repeat(counts.indices, counts.data)].tolist()
        offsets = np.append(0, counts.data.cumsum())[counts.indptr].tolist()
        lda = lda_of([words[start:end] for start, end in pairwise(offsets)], DEFAULTS.topics)
        lda.train(PEER_SWEEPS, workers=THREADS)
        fit_als(matrix_of(posts))

    ours, theirs = medians(lambda: TopicDiscourseModel().fit(Community(posts.posts, posts.follows)), peers)
    versus(f"Raw text to fitted model, {name}", ours, "CountVectorizer + tomotopy + implicit", theirs, 2)


def top_ten(posts: Community) -> None:
    model, matrix = TopicDiscourseModel().fit(posts), matrix_of(posts)
    als = fit_als(matrix)

    def peer(blas_threads: int) -> None:
        with threadpool_limits(blas_threads, "blas"):
            als.recommend(np.arange(matrix.shape[0]), matrix, N=10)

    ours, *theirs = medians(
        lambda: model.recommend_all(10, joined=False), lambda: peer(1), lambda: peer(THREADS)
    )
    versus(f"Top 10 for all {matrix.shape[0]:,} members", ours, "implicit recommend", min(theirs), 2)


def fit_lightfm(posts: Community, epochs: int = 30) -> Scorer:
    """WARP loss, with each conversation described by its own id and by the TF-IDF of its text."""
    from lightfm import LightFM

    texts = posts.posts.with_columns(text=wording_of(posts.posts)).group_by(
        "conversation_id", maintain_order=True
    )
    vectoriser = TfidfVectorizer(max_features=DEFAULTS.vocabulary, stop_words="english", dtype=np.float32)
    words = vectoriser.fit_transform(texts.agg(pl.col("text").str.join(" "))["text"].to_list())
    features = hstack([identity(words.shape[0], np.float32), words], "csr")
    model = LightFM(FACTORS, loss="warp", random_state=0)
    model.fit(matrix_of(posts), item_features=features, epochs=epochs, num_threads=THREADS)
    biases, vectors = model.get_item_representations(features)
    members = np.vstack([model.user_embeddings, model.user_embeddings.mean(axis=0)])
    return lambda member, conversations: vectors[conversations] @ members[member] + biases[conversations]


def fit_ours(posts: Community) -> Scorer:
    model, names = TopicDiscourseModel().fit(posts), [*posts.members.names, ""]
    return lambda member, conversations: model.score(
        names[member], [posts.conversations[c] for c in conversations]
    )


def beside_lightfm(name: str, posts: Community) -> None:
    """Learn from the first 3/4 of each conversation; rank the rest among 100 that the member never joined."""
    early = (4 * pl.int_range(pl.len()) < 3 * pl.len() - 3).over("conversation_id")
    early |= pl.col("conversation_id").is_first_distinct()
    known, rng = posts.subset(early), np.random.default_rng(0)
    members = posts.posts.with_columns(
        early=early, row=known.conversations.find_all(posts.posts["conversation_id"])
    )
    members = members.drop_nulls("author").group_by("author", maintain_order=True)
    asked = members.agg(ever="row", later=pl.col("row").filter(~pl.col("early")).unique(maintain_order=True))
    questions = []
    for author, ever, later in asked.filter(pl.col("later").list.len() > 0).rows():
        others = rng.permutation(np.delete(np.arange(len(known.conversations)), ever))[:100]
        questions.append((known.members.find(author), np.append(others, later), len(others)))
    cells = []
    for fit in fit_ours, fit_lightfm:
        began = time.perf_counter()
        score, seconds = fit(known), time.perf_counter() - began
        precisions = []
        for member, conversations, wrong in questions:
            places = np.flatnonzero(np.argsort(-score(member, conversations), kind="stable") >= wrong)
            precisions.append(np.mean((np.arange(len(places)) + 1) / (places + 1)))
        cells.append(f"{duration(seconds)}, MAP {np.mean(precisions):.3f}")
    row(f"One fit and its accuracy, {name}", cells[0], "LightFM with text features", cells[1], "", "")


def main() -> None:
    large, small = community("pheme", 100_000), community("reddit-technology", 28_000)
    text_sweep(large, 10)
    text_sweep(large, 50)
    preference_step(large)
    solvers(small)
    top_ten(large)
    for posts in small, large:
        whole_fit(f"{len(posts):,} posts", posts)
        beside_lightfm(f"{len(posts):,} posts", posts)


if __name__ == "__main__":
    main()
