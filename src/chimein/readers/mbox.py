"""Mailing lists: mbox files and pipermail's archives."""

import hashlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import chain

import polars as pl

from chimein.events.parsing.markup import text_of
from chimein.events.parsing.privacy import PRIVATE
from chimein.events.schema import Post
from chimein.readers.base import ExportReader
from chimein.readers.mailtext import own_words
from chimein.readers.marks import MARKED
from chimein.readers.streams import Input

MAX_MULTIPARTS = 100

Headers = dict[str, str]

# A body line may start with "From " too, but it is not followed by a header.
_ENVELOPE = re.compile(rb"[^\n]{0,998}\d:\d\d[^\n]{0,80}\n(?=[!-9;-~]+:)")
_ESCAPED_FROM = re.compile(rb"\n>(>*From )")
_DECLARES_TYPE = re.compile(rb"^content-type:|^\r?$", re.IGNORECASE | re.MULTILINE)
_ID = re.compile(r"<([^<>]+)>")
_SENDER = re.compile(r"(?P<name>[^<]*)<(?P<address>[^<>]*)>|(?P<bare>[^(]*)(?:\((?P<comment>.*)\))?")
_SUBJECT_TAGS = re.compile(r"^(?:\s*(?:\[[^\]]*\]|(?:re|aw|sv|fwd?)\s?:))*\s*", re.IGNORECASE)
_OFF_LIST = "not sent through a list, unless you give --include off-list"


class Mbox(ExportReader):
    """Addresses and message ids, which often hold one, are replaced by digests."""

    name = "mbox"

    def recognises(self, file: Input) -> bool:
        start = file.head.lstrip()
        return start.startswith("From ") and bool(_ENVELOPE.match(start.encode()))

    def read(self, file: Input) -> None:
        first = len(self.frames)
        super().read(file)
        rows = self.state.joined(self.frames[first:])
        marked = rows.select(MARKED).to_series()
        off_list = rows["channel"].is_null() & ~marked
        if off_list.any() and (off_list | marked).all():
            self.tally.note("Some mail names no list (List-Id), and all of it is taken to be public")
        elif off_list.any() and "off-list" not in self.options.include:
            self.tally.skip(_OFF_LIST, int(off_list.sum()), rows["place"].filter(off_list)[0])
            self.frames[first:] = [rows.filter(~off_list)]

    def scan(self, file: Input) -> None:
        from fast_mail_parser import ParseError, parse_email

        self.tally.unit = "message"
        for self.tally.at, (envelope, raw) in enumerate(_messages(file), 1):
            if raw.lower().count(b"multipart/") > MAX_MULTIPARTS:
                self.tally.bad(f"it has over {MAX_MULTIPARTS} multipart sections, which is the limit")
                continue
            declared = _DECLARES_TYPE.search(raw)
            if not (declared and declared[0].strip()):  # Pipermail drops this header.
                raw = f"Content-Type: text/plain; charset={file.encoding or 'utf-8'}\n".encode() + raw
            try:
                mail = parse_email(raw, mode="lazy")
            except ParseError as error:
                self.tally.bad(f"it is not an e-mail ({str(error)[:80]})")
                continue
            body = "\n".join(mail.text_plain) or text_of("\n".join(mail.text_html))
            if "\ufffd" in body:
                self.tally.note("Some mail has characters that could not be decoded: try --encoding cp1252")
            self._take({name.lower(): values[0] for name, values in mail.headers.items()}, body, envelope)

    def _take(self, headers: Headers, body: str, envelope: str) -> None:
        get = headers.get
        own_id = _ids(get("message-id")) or [
            _digest(get("message-id") or f"{get('from')}{get('date')}{body}")
        ]
        references = _ids(get("references"))
        post = Post(
            own_id[0],
            conversation_id=next(iter(references), None),
            parent_id=next(iter(_ids(get("in-reply-to")) or references[-1:]), None),
            created_at=_time(get("date", "")) or _time(" ".join(envelope.split()[-5:])),
        )
        if get("x-no-archive", "").lower() == "yes":
            return self.withdraw(PRIVATE, post)
        if post.created_at is None:
            return self.tally.bad(f"its date {get('date', '')[:40]!r} cannot be read")
        (address, post.author_name), list_id = _sender(headers), get("list-id", "")
        post.author, post.text = _digest(address) if address else None, own_words(body)
        post.channel = next(iter(_ID.findall(list_id)), list_id.strip()) or None
        post.title = _SUBJECT_TAGS.sub("", get("subject", "")).strip() or None
        post.bot = get("auto-submitted", "no").lower() != "no"
        return self.add(post)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """A reply whose parent is here takes its conversation from it, and needs no subject of its own."""
        parent_is_here = (
            pl.col("parent_id").is_in(pl.col("post_id").filter(~MARKED).implode()).fill_null(False)
        )
        return posts.with_columns(
            pl.when(~parent_is_here).then(pl.col(column)) for column in ("conversation_id", "title")
        )


def _messages(file: Input) -> Iterator[tuple[str, bytes]]:
    """Each message, and the "From " line above it."""
    envelope, parts, size = b"", list[bytes](), 0
    # Not decoded, since each message may have an encoding of its own.
    for piece in file.split(chain([b"\n"], file.undecoded()), b"\nFrom "):
        if start := _ENVELOPE.match(piece):
            if envelope:
                yield _joined(envelope, parts)
            envelope, parts, size = start[0], [piece[start.end() :]], len(piece)
        else:
            parts.append(piece)
            size += len(piece) + 64
            file.check_record_size(size)
    if envelope:
        yield _joined(envelope, parts)


def _joined(envelope: bytes, parts: list[bytes]) -> tuple[str, bytes]:
    return envelope.decode("ascii", "replace"), _ESCAPED_FROM.sub(rb"\n\1", b"\nFrom ".join(parts))


def _sender(headers: Headers) -> tuple[str, str | None]:
    """The address and the name of whoever wrote, even if the list sent it under its own address."""
    address, name = _address(headers.get("from", ""))
    name, via, _ = name.partition(" via ")
    if via or f"mailto:{address}" in headers.get("list-post", "").lower():
        others = (_address(headers.get(key, ""))[0] for key in ("x-original-from", "reply-to", "cc"))
        address = next((other for other in others if other and other != address), f"{name} via {address}")
    name = name.strip("\"' ")
    return address, None if not name or "@" in name or " at " in name else name


def _address(header: str) -> tuple[str, str]:
    """Pipermail's "ada at example.org (Ada)" defeats the standard parser, so this is a looser one."""
    found = _SENDER.match(header.strip())
    assert found is not None  # Its second branch matches anything.
    address = (found["address"] or found["bare"] or "").strip().lower().replace(" at ", "@")
    return address, (found["name"] or found["comment"] or "").strip()


def _time(text: str) -> datetime | None:
    try:
        time = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _ids(header: str | None) -> list[str]:
    return [_digest("".join(found.split())) for found in _ID.findall(header or "")]


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
