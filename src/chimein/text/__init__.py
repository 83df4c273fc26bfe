"""Text is tokenised once; each model takes its own view of the tokens."""

from chimein.text.language import Language
from chimein.text.tokens import Kind, Tokens, kind_of, mention_of, tokenise, wording_of

__all__ = ["Kind", "Language", "Tokens", "kind_of", "mention_of", "tokenise", "wording_of"]
