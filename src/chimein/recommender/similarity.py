"""Conversations like a given one, by the words and topics of their first posts."""

import numpy as np

from chimein.ids import NOBODY
from chimein.kernels import Doubles, Ints, Longs
from chimein.recommender import candidates
from chimein.recommender.answers import question_at, shown_conversation, wanted_by
from chimein.recommender.results import Similar
from chimein.recommender.scene import Live

POSTS = 5
PER_KEYWORD = 100
SHORTLIST = 200
TOPIC_WEIGHT = 0.1


def similar(live: Live, conversation_id: str, k: int) -> list[Similar]:
    history, conversation = live.history, shown_conversation(live, conversation_id)
    wanted = wanted_by(history, k, {"exclude": conversation_id})
    near = _sharing_keywords(live, conversation)
    near = candidates.allowed(live.scene, question_at(history, NOBODY, None), wanted, near)[
        : max(k, SHORTLIST)
    ]
    if not len(near):
        return []
    everyone = np.append(near, np.int32(conversation))
    owners, terms, weights = _word_vectors(live, everyone)
    own = owners == len(near)
    place = terms[own].searchsorted(terms)
    overlap = weights * np.append(weights[own], 0)[place] * (np.append(terms[own], NOBODY)[place] == terms)
    topics = live.themes.topics.array[history.by_conversation.firsts(everyone)].astype(np.float64)
    topics /= np.linalg.norm(topics, axis=1, keepdims=True)
    cosines = np.bincount(owners, overlap, len(everyone))
    # Rounded, since the order of a sum over terms depends on how they happen to be numbered.
    scores = ((1 - TOPIC_WEIGHT) * cosines + TOPIC_WEIGHT * topics @ topics[-1])[:-1].round(6)

    def shared_words(i: int) -> tuple[str, ...]:
        shared = np.flatnonzero((owners == i) & (overlap > 0))
        words = live.documents.spellings(
            terms[shared].tolist(), history.by_conversation[conversation][:POSTS]
        )
        return tuple(word for _, word in sorted(zip(-overlap[shared].round(6), words, strict=True))[:3])

    best = np.argsort(-scores, kind="stable")[:k].tolist()
    return [Similar(history.conversations[near[i]], float(scores[i]), shared_words(i)) for i in best]


def _sharing_keywords(live: Live, conversation: int) -> Ints:
    """Conversations with posts on its keywords or its topic, those with the rarest in common first."""
    history, themes = live.history, live.themes
    rows = history.by_conversation[conversation][:POSTS]
    sources = [themes.by_keyword[keyword] for keyword in themes.keywords.array[rows].ravel().tolist()]
    sources.append(themes.by_topic[int(themes.topics.array[rows[0]].argmax())])
    found = [np.unique(history.posts["conversation"][source[-PER_KEYWORD:]]) for source in sources]
    rarity = np.repeat([1 / np.log(2 + len(source)) for source in sources], [len(some) for some in found])
    near, place = np.unique(np.concatenate(found), return_inverse=True)
    return np.asarray(near[np.lexsort((-history.by_conversation.firsts(near), -np.bincount(place, rarity)))])


def _word_vectors(live: Live, conversations: Ints) -> tuple[Longs, Longs, Doubles]:
    """Unit tf-idf vectors as (index in `conversations`, term, weight), sorted. Openings count most."""
    posts = [live.history.by_conversation[conversation][:POSTS] for conversation in conversations.tolist()]
    documents = [live.documents[row] for row in np.concatenate(posts).tolist()]
    items = np.concatenate(documents)
    post = np.repeat(np.arange(len(documents)), [len(document) for document in documents])
    owner = np.repeat(np.arange(len(posts)), [len(rows) for rows in posts])
    emphasis = np.where(np.diff(owner, prepend=-1), 3.0, 1.0)
    cells, place = np.unique(owner[post] << 32 | items["term"], return_inverse=True)
    owners, terms = cells >> 32, cells & 0xFFFFFFFF
    weights = np.sqrt(np.bincount(place, items["share"] * emphasis[post])) * -np.log(
        live.documents.view.probability[terms]
    )
    return owners, terms, weights / np.maximum(np.sqrt(np.bincount(owners, weights**2)), 1e-9)[owners]
