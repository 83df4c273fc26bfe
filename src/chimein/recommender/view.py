"""A snapshot and a query, as kernels take them."""

from typing import NamedTuple

import numpy as np

from chimein.index import IndexView
from chimein.kernels import Bytes, Doubles, Floats, Ints, record
from chimein.personal import DocumentTermsView
from chimein.recommender.exclusions import Exclusions
from chimein.recommender.openings import OpeningsView
from chimein.recommender.post_topics import PostTopicsView
from chimein.recommender.post_vectors import PostVectorsView

QUERY = record(member=np.int64, now=np.float64, time=np.float64, order=np.int64)
"""Who asks, and when. Only what came before the `Moment` (time, order) may be used; ages run to `now`."""


class SnapshotView(NamedTuple):
    index: IndexView  # type: ignore[assignment]
    documents: DocumentTermsView
    topics: PostTopicsView
    vectors: PostVectorsView
    openings: OpeningsView
    exclusions: Exclusions
    personal_weights: Doubles
    topic_share: Floats
    factors: Bytes
    factor_rows: Ints  # By member. Later numbers may be missing.
    draw: Floats
