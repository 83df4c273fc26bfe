"""The author's own words, out of HTML."""

import re

import polars as pl

MAX_TAGS = 20_000
"""The time to parse grows with the square of the nesting, so what follows this many tags is not read."""

_NOT_THE_AUTHORS = "script, style, head, aside.quote, .gmail_quote, blockquote[type=cite], .lightbox .meta"
_BLOCKS = "p, div, br, li, tr, td, th, pre, blockquote, aside, hr, dt, dd, h1, h2, h3, h4, h5, h6"
_BLANK_LINES = re.compile(r"\n\s*\n")


def text_of(html: str) -> str:
    """Blocks become lines, inline elements join without a space, and quoted posts are dropped."""
    from selectolax.lexbor import LexborHTMLParser

    if html.count("<") > MAX_TAGS:
        html = "<".join(html.split("<", MAX_TAGS)[:-1])
    page = LexborHTMLParser(html)
    for node in reversed(page.css(_NOT_THE_AUTHORS)):
        node.decompose()
    for node in page.css("img.emoji"):
        node.insert_before(node.attributes.get("alt") or "")
    for node in page.css(_BLOCKS):
        node.insert_before("\n")
        node.insert_after("\n")
    return _BLANK_LINES.sub("\n", page.text()).strip()


def unescaped(*columns: str) -> pl.Expr:
    """Plain text in which a platform has escaped only these three characters."""
    return pl.col(columns).str.replace_many(["&lt;", "&gt;", "&amp;"], ["<", ">", "&"])
