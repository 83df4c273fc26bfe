"""Fit the fixed weights that ship: those of the interest rule, and those of related conversations.

    python -m benchmarks.rules interest NAME/posts.parquet ...
    python -m benchmarks.rules related NAME/posts.parquet ...  [--encoder NAME]

`interest` reads only the oldest 80% of each community. `related` needs a `links.csv` (post_id, linked) beside
each file, and also scores each community under weights that were fitted on the others.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

import chimein
from chimein.index import IndexWriter
from chimein.recommender import fitting, related, similarity
from chimein.recommender.adapting import Choices, weights_for
from chimein.recommender.examples import Examples
from chimein.recommender.ranker import INTEREST_RULE
from chimein.recommender.visibility import Criteria
from chimein.vectors import PretrainedEncoder

KNOWN_LATER = "likes", "shares"
BY_JUDGEMENT = (
    "followees_match",
    "follows_starter",
    "followed_here",
    "channel_affinity",
    "mentioned",
    "replied",
)
"""The public communities have too few labels for them, so they keep their weights."""


def posts_of(path):
    return pl.read_parquet(path).drop(KNOWN_LATER, strict=False).sort("created_at", maintain_order=True)


def interest(paths, encoder):
    settings = fitting.Settings(24, 0, (), encoder and PretrainedEncoder.named(encoder))
    parts = []
    for posts in map(posts_of, paths):
        index = IndexWriter.of(chimein.read(posts.head(int(0.8 * len(posts)))), None).index
        parts.append(fitting.examples(index, settings)[2])
    names = [
        name for name in INTEREST_RULE if name not in BY_JUDGEMENT and (encoder or name != "encoder_lift")
    ]
    signs = np.copysign(1, [INTEREST_RULE[name] for name in names])
    weights = weights_for(Choices.of(Examples.joined(parts), names), 1e-3 * signs, strength=200)
    print(INTEREST_RULE | dict(zip(names, weights.round(2).tolist(), strict=True)))


def link_questions(path, encoder):
    """For each opening whose replies link back: the candidates' signals, each one's share of the links, and
    whether it comes after the oldest 40% of the posts. Models are refitted at each fifth."""
    links = (
        pl.read_csv(path.with_name("links.csv"), infer_schema=False).group_by("post_id").agg(links="linked")
    )
    posts = posts_of(path).join(links, on="post_id", how="left", maintain_order="left")
    opened = dict(posts.with_row_index().group_by("conversation_id").agg(pl.col("index").min()).rows())
    right = defaultdict(set)
    for conversation, author, linked in posts.drop_nulls("links")[
        "conversation_id", "author", "links"
    ].rows():
        opening = posts.row(row := opened[conversation], named=True)
        if author != opening["author"] and row >= len(posts) // 5:
            right[row] |= {one for one in linked if opened.get(one, row) < row} - set(opening["links"] or ())
    recommender, fitted, seen, questions = chimein.Recommender(encoder=encoder), 0, 0, []
    for row in sorted(row for row in right if right[row]):
        if fitted < (fifths := 5 * row // len(posts)):
            fitted, seen = fifths, fifths * len(posts) // 5
            recommender.fit(chimein.read(posts.head(seen)))
        recommender.observe(posts[seen : row + 1])
        seen, snapshot = row + 1, recommender.editor.snapshot
        numbers = snapshot.index.conversations
        asked = similarity.Asked.opening(snapshot, numbers.find(posts["conversation_id"][row]))
        found, rows = similarity.described(snapshot, similarity.Request(asked, 10, Criteria(closed=True)))
        shares = np.isin(found, numbers.find_all(right[row])) / len(right[row])
        questions.append(
            (rows.view(np.float64).reshape(len(found), len(related.SIGNALS)), shares, fifths >= 2)
        )
    return questions


def link_weights(communities, ridge=0.02):
    """Each community counts the same. Signs are kept, and so are the weights that have no labels."""
    start = np.array([without for without, _ in related.WEIGHTS.values()])
    questions = [(x, y / len(some)) for some in communities for x, y, _ in some if y.any()]
    spreads = np.concatenate([x - x.mean(axis=0) for x, _ in questions]).std(axis=0)
    free = spreads > 0

    def objective(scaled):
        loss, gradient = ridge / 2 * scaled @ scaled, ridge * scaled
        for x, y in questions:
            x = x[:, free] / spreads[free]
            logs = x @ scaled - logsumexp(x @ scaled)
            loss -= y @ logs / len(communities)
            gradient = gradient + (y.sum() * np.exp(logs) - y) @ x / len(communities)
        return loss, gradient

    bounds = [(0, None) if weight >= 0 else (None, 0) for weight in start[free]]
    start[free] = minimize(objective, np.zeros(free.sum()), jac=True, bounds=bounds).x / spreads[free]
    return start


def related_rule(paths, encoder):
    communities = {path.parent.name: link_questions(path, encoder) for path in paths}
    report(communities)


def report(communities):
    for name, questions in communities.items():
        if others := [some for other, some in communities.items() if other != name]:
            weights = link_weights(others)
            recalls = [y[np.argsort(-(x @ weights))[:10]].sum() for x, y, late in questions if late]
            print(f"{name}: recall@10 of {np.mean(recalls):.3f} under the others' weights")
    weights = link_weights(list(communities.values()))
    print(dict(zip(related.SIGNALS, weights.round(2).tolist(), strict=True)))
    scores = np.concatenate([x @ weights for some in communities.values() for x, _, _ in some])
    linked = sum(np.count_nonzero(y) for some in communities.values() for _, y, _ in some)
    bias = min(np.arange(-20, 20, 0.1), key=lambda bias: abs(expit(scores + bias).sum() - linked))
    print(f"bias: {bias:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rule", choices=["interest", "related"])
    parser.add_argument("posts", nargs="+", type=Path)
    parser.add_argument("--encoder")
    arguments = parser.parse_args()
    (interest if arguments.rule == "interest" else related_rule)(arguments.posts, arguments.encoder)


if __name__ == "__main__":
    main()
