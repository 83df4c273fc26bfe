"""Text is tokenised once; each model takes its own view of the tokens."""

from chimein.text.language import Language
from chimein.text.tokens import TokenKind, Tokens, kind_of, mention_of, tokenise, wording_of

__all__ = ["Language", "TokenKind", "Tokens", "kind_of", "mention_of", "tokenise", "wording_of"]
