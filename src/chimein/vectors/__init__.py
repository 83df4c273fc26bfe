"""Word vectors, learned from a community's own threads, and the weighted terms that they are summed over."""

from chimein.vectors.model import (
    DIMENSIONS,
    UNIT,
    Encoded,
    TextEncoder,
    WordVectors,
    add_bytes,
    cosine,
    length_of,
    product,
    quantised,
)
from chimein.vectors.pretrained import PretrainedEncoder
from chimein.vectors.terms import MOST_TERMS, TERM, TOKEN, places_of
from chimein.vectors.training import Trainer

__all__ = [
    "DIMENSIONS",
    "MOST_TERMS",
    "TERM",
    "TOKEN",
    "UNIT",
    "Encoded",
    "PretrainedEncoder",
    "TextEncoder",
    "Trainer",
    "WordVectors",
    "add_bytes",
    "cosine",
    "length_of",
    "places_of",
    "product",
    "quantised",
]
