"""What the sender of an e-mail wrote, without quotations, signature or the list's footer."""

import re

_END = re.compile(
    r"""^(?:--[ ]+$
    | -{2,}[ ]?(?:next[ ]part|original[ ]message|ursprüngliche[ ]nachricht|message[ ]d'origine|mensaje[ ]orig)
    | -{5}BEGIN[ ]PGP[ ]SIGNATURE
    | [-_.=]{20,}\n(?:.*\n)?.*(?:mailing[ ]list|unsubscribe)
    | (?:_{20,}\n)?\*?(?:from|von|de|van):.*\n\*?(?:sent|gesendet|envoyé|enviado|verzonden|date)[ ]?:
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r"[ \t]{0,8}(?:[A-Za-z]{1,12}>[ ]|>|\|[ ])")
_TRAILER = re.compile(
    r"\s*(?:\[\[alternative HTML version|An? .{0,40}(?:attachment|text) was scrubbed|Sent from my )"
)
# In any language, the line before a quotation ends with a colon and has a date, an address or a verb.
_DATED = re.compile(r"\d:\d\d|\b(?:19|20)\d\d\b|\d/\d\d?/\d")
_ATTRIBUTION = re.compile(
    r"\w@\w|<\S{1,64} at \S|\b(?:wrote|writes|said|schrieb|écrit|escribió|scritto|schreef|escreveu)\b"
)


def own_words(body: str) -> str:
    """Answers written between the quotations stay."""
    body = body.replace("\r\n", "\n")
    if end := _END.search(body):
        body = body[: end.start()]
    kept: list[str] = []
    quoting = False
    for line in body.split("\n"):
        if _QUOTED.match(line):
            if not quoting:
                _drop_attribution(kept)
            quoting = True
        elif not _TRAILER.match(line) and (line.strip() or (kept and kept[-1])):
            kept.append(line.rstrip())
            quoting = quoting and not line.strip()
    return "\n".join(kept).strip()


def _drop_attribution(kept: list[str]) -> None:
    """Remove "On ..., Ada wrote:" from the end of `kept`, even if it is wrapped over two lines."""
    while kept and not kept[-1]:
        kept.pop()
    if not (kept and kept[-1].endswith((":", "："))):
        return
    if _DATED.search(kept[-1]):
        del kept[-1]
    elif len(kept) > 1 and _DATED.search(kept[-2]) and _ATTRIBUTION.search(kept[-2] + " " + kept[-1]):
        del kept[-2:]
    elif _ATTRIBUTION.search(kept[-1]):
        del kept[-1]
