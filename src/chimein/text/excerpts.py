"""The part of a post that is worth showing in a line or two."""

import html
import re
from collections.abc import Iterator

from chimein.errors import require
from chimein.text.tokens import MAX_TEXT_LENGTH

_BLOCK = re.compile(
    r"^[ \t]*(```|~~~)[^`\n]*$.*?(?:^[ \t]*\1|\Z)"  # Fenced code.
    r"|\[(quote|code)\b.*?(?:\[/\2\]|\Z)"
    r"|^-- $.*",  # A mail's signature.
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_MARKDOWN_LINK = re.compile(r"(!?)\[([^\[\]\n]{0,300})\]\([^()\s]{1,500}\)")
_LINK = re.compile(r"(?:https?://|www\.)\S+")
_NOT_PROSE = re.compile(
    r"""
    \ {4} | \t                                              # Indented code.
    | \s* (?:
        > | \$\ | ```
        | On\ .{0,200}\ wrote:\s*$
        | \[? (?: \d{4}[-/]\d\d[-/]\d\d[T\ ] )? \d\d:\d\d:\d\d     # A log.
        | \[? (?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL) [\]:\ ]
        | [\w.-]{1,60} \ + \|\s
        | Traceback\ \( | File\ ["“] | at\ [\w.$<>]{1,200}\ ?\(.*:\d
    )""",
    re.VERBOSE,
)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|hallo|moin|bonjour|salut|hola|olá"
    r"|oi|ciao|hej|hei|cześć|привет|здравствуйте|你好|大家好|こんにちは)"
    r"(?:,? (?:all|everyone|guys|folks)|(?: [\w@.-]+){0,2})\W*"
    r"|\w[\w.-]*(?: \w[\w.-]*){0,2},",  # In any language, a few words and a comma address someone.
    re.IGNORECASE,
)
_LONGEST_GREETING = 60
_CODE_SIGN = re.compile(r"[{}\[\]<>=;|\\/_$]|::|\w\(")
_MOST_CODE_SIGNS = 0.06  # For each character.


def excerpt(text: str, length: int = 200) -> str:
    """The start of what the author says, on one line of at most `length` characters.

    Quotes, code, logs, bare links and a greeting are passed over, unless the post has nothing else.
    """
    require(length >= 1, f"an excerpt's length must be 1 or more, not {length}")
    line = prose_of(text) or " ".join(text[:MAX_TEXT_LENGTH].split())
    if len(line) <= length:
        return line
    whole_words = line[:length].rpartition(" ")[0]
    # Some scripts have no spaces to cut at.
    return (whole_words if 2 * len(whole_words) >= length else line[: length - 1]).rstrip(" ,;:.") + "…"


def prose_of(text: str) -> str:
    """A post's own sentences on one line; empty if it has none."""
    lines = enumerate(_prose_lines(text))
    # A subject line may stand before the greeting.
    return " ".join(line for number, line in lines if number > 1 or not _is_greeting(line))


def _is_greeting(line: str) -> bool:
    return len(line) <= _LONGEST_GREETING and bool(_GREETING.fullmatch(line))


def _prose_lines(text: str) -> Iterator[str]:
    text = _BLOCK.sub("\n", html.unescape(text[:MAX_TEXT_LENGTH]))
    for line in _MARKDOWN_LINK.sub(lambda link: "" if link[1] else link[2], text).splitlines():
        words = _LINK.sub("", line).strip()
        if (
            any(map(str.isalpha, words))
            and not _NOT_PROSE.match(line)
            and not words.endswith(("{", "}", ");"))
            and len(_CODE_SIGN.findall(words)) <= max(1, _MOST_CODE_SIGNS * len(words))
        ):
            yield " ".join(line.split())
