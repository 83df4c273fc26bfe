"""Texts as runs of vocabulary terms, for a model to score."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from chimein.errors import require
from chimein.kernels import Ints, Longs
from chimein.personal.document_terms import DocumentTerms
from chimein.text import Tokens, tokenise


class Texts(NamedTuple):
    """Some texts' terms end to end, without words outside the vocabulary, and the text that each is in."""

    terms: Longs
    text_of: Longs
    shape: tuple[int, int]  # (texts, vocabulary)
    tokens: Tokens

    @classmethod
    def read(cls, documents: DocumentTerms, texts: Sequence[str]) -> "Texts":
        require(not isinstance(texts, str), "give a list of texts, not one string")
        texts = list(texts)
        require(all(isinstance(text, str) for text in texts), "every text must be a string")
        tokens = tokenise(texts)
        term_of = documents.terms.find_all(documents.parameters.vocabulary.terms_of(tokens.lexicon.names))
        return cls._of(documents, tokens, term_of)

    @classmethod
    def posted(cls, documents: DocumentTerms, rows: Ints) -> "Texts":
        return cls._of(documents, documents.index.tokens(rows), documents.term_of_token.array)

    @classmethod
    def _of(cls, documents: DocumentTerms, tokens: Tokens, term_of: Ints) -> "Texts":
        terms, size = term_of[tokens.ids].astype(np.int64), len(documents.parameters.vocabulary)
        listed = (terms >= 0) & (terms < size)
        text_of = np.repeat(np.arange(len(tokens)), np.diff(tokens.offsets))
        return cls(terms[listed], text_of[listed], (len(tokens), size), tokens)

    def previous(self) -> Longs:
        """The term before each, or -1 at the start of a text."""
        return np.where(np.diff(self.text_of, prepend=-1) > 0, -1, np.roll(self.terms, 1))

    def counts(self) -> "scipy.sparse.csr_array":
        return scipy.sparse.csr_array((np.ones(len(self.terms)), (self.text_of, self.terms)), self.shape)
