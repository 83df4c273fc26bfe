"""Learning the weights of `enrich`, by replaying moments at which a member was about to post."""

import numpy as np

from chimein.ids import NOBODY
from chimein.index import Index, Moment
from chimein.kernels import Doubles, Ints
from chimein.personal import live
from chimein.personal.document_terms import DocumentTerms
from chimein.personal.fitting import TrainingExample, TrainingSet
from chimein.personal.mixing import OWN, prior_weights
from chimein.personal.parameters import LIVE_FEATURES, MIN_COUNT, Parameters
from chimein.personal.vocabulary import TermVocabulary

_EXAMPLES = 1000
_DRAWS = 4 * _EXAMPLES


def learn(index: Index, *, before: int, seed: int) -> Parameters:
    """The weights for `enrich` and the community's word frequencies, from the rows under `before`.

    Each example is a member about to post in a conversation that is new to them.
    """
    rows = index.shown
    rows = rows[rows < before]
    vocabulary = TermVocabulary.of(index.tokens(rows), MIN_COUNT)
    documents = DocumentTerms.of(index, Parameters(vocabulary, prior_weights(LIVE_FEATURES)))
    view, work, posts = index.view, live.Workspace.of(), index.posts
    cases: list[tuple[int, Moment, Ints, Ints]] = []
    for row in np.random.default_rng(seed).choice(rows, min(len(rows), _DRAWS), replace=False).tolist():
        moment, author = (
            Moment(float(posts["time"][row]), int(posts["order"][row])),
            int(posts["author"][row]),
        )
        live.gather(view, author, moment, work)
        joined = posts["conversation"][row] in posts["conversation"][work.rows[: work.sizes[OWN]]]
        if author != NOBODY and work.sizes.any() and not joined and len(cases) < _EXAMPLES:
            cases.append((row, moment, work.rows[: work.sizes.sum()].copy(), work.sizes.copy()))
    examples = []
    for row, moment, drawn, sizes in cases:
        work.rows[: len(drawn)], work.sizes[:] = drawn, sizes
        live.describe(view, documents.view, moment, work)
        examples.append(_example(documents, drawn, sizes[OWN], work.features[: len(drawn)], row))
    examples = [example for example in examples if len(example.counts) and len(example.features)]
    return Parameters(vocabulary, TrainingSet(examples).fit()) if examples else documents.parameters


def _example(
    documents: DocumentTerms, rows: Ints, own: int, features: Doubles, hidden: int
) -> TrainingExample:
    vocabulary, words = documents.parameters.vocabulary, documents.view.words
    text, listed = documents.matrix(np.array([hidden], np.int32), len(vocabulary))
    length, worded = listed * words[hidden], words[rows] > 0
    community = np.zeros(len(vocabulary))
    others = vocabulary.counts[text.indices] - (text.data * length).round()
    community[text.indices] = others / max(vocabulary.total - length[0], 1)
    posts, listed = documents.matrix(rows[worded], len(vocabulary))
    posts.data[:] *= np.repeat(listed, np.diff(posts.indptr))  # In `enrich`, unlisted terms keep their share.
    return TrainingExample.of(int(worded[:own].sum()), features[worded], posts, (text, length), community)
