"""Personal language models: belief propagation beside a peer, and the time of each public call.

The peer is PGMax where it can be imported, and otherwise vectorised NumPy. PGMax needs jax 0.4.30 and
asks for much that it does not use, so keep it in a folder of its own:

    pip install --target peers --no-deps pgmax jax==0.4.30 jaxlib==0.4.30 ml_dtypes opt_einsum
    PYTHONPATH=peers python -m benchmarks.personal
"""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
import polars as pl
from scipy.special import expit

import chimein
from benchmarks.harness import community, duration, medians, row, versus
from chimein.index import IndexWriter
from chimein.kernels import Doubles, Longs
from chimein.personal import DocumentTerms, learn
from chimein.personal.factors import MOST_BETA
from chimein.personal.propagation import Graph

Peer = Callable[[int, float], Callable[[], Doubles]]
"""From sweeps and damping to a job that gives the marginals."""


def pgmax_peer(fields: Doubles, first: Longs, second: Longs, couplings: Doubles) -> Peer:
    import jax
    from pgmax import fgraph, fgroup, infer, vgroup

    variables = vgroup.NDVarArray(num_states=2, shape=(len(fields),))
    graph = fgraph.FactorGraph(variable_groups=variables)
    pairs = [[variables[i], variables[j]] for i, j in zip(first, second, strict=True)]
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, couplings[:, None, None] * np.eye(2)))
    bp = infer.build_inferer(graph.bp_state, backend="bp")
    start = bp.init(evidence_updates={variables: np.column_stack([0 * fields, fields])})

    def job(sweeps: int, damping: float) -> Callable[[], Doubles]:
        @jax.jit
        def run(arrays: object) -> object:
            ended = bp.run(arrays, num_iters=sweeps, damping=damping, temperature=1.0)
            return infer.get_marginals(bp.get_beliefs(ended))[variables][:, 1]

        return lambda: np.asarray(run(start))

    return job


def numpy_peer(fields: Doubles, first: Longs, second: Longs, couplings: Doubles) -> Peer:
    senders, receivers = np.concatenate([first, second]), np.concatenate([second, first])

    def run(sweeps: int, damping: float) -> Doubles:
        agreement, messages, beliefs = np.exp(np.tile(couplings, 2)), np.zeros(len(senders)), fields
        for _ in range(sweeps):
            odds = np.exp(beliefs[senders] - np.roll(messages, len(first)))
            messages += (1 - damping) * (np.log((1 + agreement * odds) / (agreement + odds)) - messages)
            beliefs = fields + np.bincount(receivers, messages, len(fields))
        return expit(beliefs)

    return lambda sweeps, damping: lambda: run(sweeps, damping)


def propagation(variables: int, edges: int) -> None:
    """The peer gets the fewest undamped sweeps that bring every marginal within 0.00001 of ours."""
    rng = np.random.default_rng(0)
    first, second = np.triu_indices(variables, 1)
    chosen = np.sort(rng.choice(len(first), edges, replace=False))
    first, second, fields = first[chosen], second[chosen], rng.normal(size=variables)
    degree = np.bincount(np.concatenate([first, second]))
    couplings = MOST_BETA / np.maximum(degree[first], degree[second])
    graph = Graph(variables, first, second)
    marginals = graph.propagate(fields, couplings).marginals
    name, make = ("PGMax", pgmax_peer) if find_spec("pgmax") else ("NumPy (no PGMax)", numpy_peer)
    peer = make(fields, first, second, couplings)
    jobs = (peer(sweeps, 0.0) for sweeps in range(2, 200, 2))
    theirs = next(job for job in jobs if np.abs(job() - marginals).max() < 1e-5)
    ours, its = medians(lambda: graph.propagate(fields, couplings), theirs, runs=51)
    versus(f"Belief propagation, {variables:,} variables, {edges:,} edges", ours, name, its, 2)


def timed(work: str, job: Callable[[], object], target: str = "", runs: int | None = None) -> None:
    row(work, duration(*medians(job, runs=runs)), "", "", "", target)


def calls() -> None:
    whole = community("congress", 78_000)
    posts = whole.subset(pl.int_range(pl.len()).over("author") < 35)
    members, texts = posts.members.names, whole.posts["text"].tail(375).to_list()
    model = chimein.PersonalLanguageModel()
    timed(
        f"Fit {len(posts):,} posts and attribute 375 texts among 15 members",
        lambda: model.fit(posts).attribute(texts, members[:15]),
        "5 s",
    )
    post = {"post_id": "first", "author": "newcomer", "created_at": posts.seconds[-1], "text": texts[0]}
    model.observe(post, [{"follower": "newcomer", "followee": member} for member in members[:70]])
    size = model.member("newcomer").variables
    timed(f"Default model: 70 friends, {size:,} posts", lambda: model.member("newcomer"), "10 ms", 21)
    timed("That member's profile", lambda: model.profile("newcomer"), runs=21)
    paper = model.variant(weighting="fgm")
    edges = paper.member("newcomer").edges
    timed(
        f"The paper's search: 250 variables, {edges:,} edges",
        lambda: paper.member("newcomer", held_out=texts[1:11]),
        "250 ms",
    )

    large = community("pheme", 100_000)
    model.fit(large).observe(follows=[{"follower": "fan", "followee": m} for m in large.members.names[:5000]])
    timed("Default model: 5,000 followees", lambda: model.member("fan"), runs=21)
    index = IndexWriter.of(large).index
    timed(f"The recommender's weights, {len(large):,} posts", lambda: learn(index, before=len(large), seed=0))
    parameters = learn(index, before=len(large), seed=0)
    timed("Its index of terms", lambda: DocumentTerms.of(index, parameters))


if __name__ == "__main__":
    propagation(250, 3400)
    propagation(2000, 30_000)
    calls()
