"""Text is tokenised once; each model takes its own view of the tokens."""

from chimein.text.excerpts import excerpt, prose_of
from chimein.text.language import Language
from chimein.text.tokens import TokenKind, Tokens, is_unspaced, kind_of, mention_of, tokenise, wording_of

__all__ = [
    "Language",
    "TokenKind",
    "Tokens",
    "excerpt",
    "is_unspaced",
    "kind_of",
    "mention_of",
    "prose_of",
    "tokenise",
    "wording_of",
]
