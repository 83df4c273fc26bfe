"""Conversations like a given one, by the words and topics of their first posts."""

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints, Longs
from chimein.recommender.floods import survivors
from chimein.recommender.queries import Scope, criteria_of, query_at, shown_conversation
from chimein.recommender.results import Similar
from chimein.recommender.snapshot import Snapshot
from chimein.recommender.visibility import visible

POSTS = 5
PER_KEYWORD = 100
SHORTLIST = 200
TOPIC_WEIGHT = 0.1


def similar(snapshot: Snapshot, conversation_id: str, k: int, scope: Scope) -> list[Similar]:
    index, conversation = snapshot.index, shown_conversation(snapshot.index, conversation_id)
    criteria, near = criteria_of(index, k, scope), _sharing_keywords(snapshot, conversation)
    near = np.append(near, np.setdiff1d(criteria.allowed, near)).astype(np.int32)
    near = visible(snapshot.view, query_at(index), criteria, near[near != conversation])
    near = near[survivors(snapshot, near, max(k, SHORTLIST))]
    if not len(near):
        return []
    everyone = np.append(near, np.int32(conversation))
    owners, terms, weights = _word_vectors(snapshot, everyone)
    own = owners == len(near)
    place = terms[own].searchsorted(terms)
    overlap = weights * np.append(weights[own], 0)[place] * (np.append(terms[own], NOBODY)[place] == terms)
    topics = snapshot.topics.topics.array[index.by_conversation.firsts(everyone)].astype(np.float64)
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    cosines = np.bincount(owners, overlap, len(everyone))
    # Rounded, since the order of a sum over terms depends on how they happen to be numbered.
    scores = ((1 - TOPIC_WEIGHT) * cosines + TOPIC_WEIGHT * topics @ topics[-1])[:-1].round(6)

    def shared_words(i: int) -> tuple[str, ...]:
        shared = np.flatnonzero((owners == i) & (overlap > 0))
        words = snapshot.documents.spellings(
            terms[shared].tolist(), index.by_conversation.between(conversation, 0, POSTS)
        )
        return tuple(word for _, word in sorted(zip(-overlap[shared].round(6), words, strict=True))[:3])

    best = np.argsort(-scores, kind="stable")[:k].tolist()
    return [Similar(index.conversations[near[i]], float(scores[i]), shared_words(i)) for i in best]


def _sharing_keywords(snapshot: Snapshot, conversation: int) -> Ints:
    """Conversations with posts on its keywords or its topic, those with the rarest in common first."""
    index, labels = snapshot.index, snapshot.topics
    rows = index.by_conversation.between(conversation, 0, POSTS)
    sources = [(labels.by_keyword, keyword) for keyword in labels.keywords.array[rows].ravel().tolist()]
    sources.append((labels.by_topic, labels.topic_of(rows[0])))
    found = [np.unique(index.posts["conversation"][lines.latest(key, PER_KEYWORD)]) for lines, key in sources]
    rarity = np.repeat([1 / np.log(2 + lines.count(key)) for lines, key in sources], list(map(len, found)))
    near, place = np.unique(np.concatenate(found), return_inverse=True)
    openings = index.posts[index.by_conversation.firsts(near)]
    return np.asarray(near[np.lexsort((-openings["order"], -openings["time"], -np.bincount(place, rarity)))])


def _word_vectors(snapshot: Snapshot, conversations: Ints) -> tuple[Longs, Longs, Doubles]:
    """Unit tf-idf vectors as (index in `conversations`, term, weight), sorted. Openings count most."""
    posts = [
        snapshot.index.by_conversation.between(conversation, 0, POSTS)
        for conversation in conversations.tolist()
    ]
    documents = [snapshot.documents[row] for row in np.concatenate(posts).tolist()]
    items = np.concatenate(documents)
    post = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    owner = np.repeat(np.arange(len(posts)), [len(rows) for rows in posts])
    emphasis = np.where(np.diff(owner, prepend=-1), 3.0, 1.0)
    cells, place = np.unique(owner[post] << 32 | items["term"], return_inverse=True)
    owners, terms = cells >> 32, cells & 0xFFFFFFFF
    weights = np.sqrt(np.bincount(place, items["share"] * emphasis[post])) * -np.log(
        snapshot.documents.view.probability[terms]
    )
    return owners, terms, weights / np.maximum(np.sqrt(np.bincount(owners, weights**2)), 1e-9)[owners]
