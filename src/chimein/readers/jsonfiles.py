"""JSON as it is saved: one value a line, one array, or documents one after another."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, ClassVar

import msgspec

from chimein.errors import ChimeinError, InputError
from chimein.readers.base import ExportReader
from chimein.readers.streams import Input
from chimein.readers.tally import ReadTally

Record = dict[str, Any]

_START = re.compile(r'^\s*(?:\{\s*"|\[\s*[\[{\]])')
_ONE_A_LINE = re.compile(r'\{\s*".*\} *$', re.MULTILINE)
_BETWEEN = re.compile(r"[\s,\[\]]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(?P<lone>\\ud[89a-f]..)", re.IGNORECASE)
_TOO_DEEP = "it is nested more deeply than the limit of about 1,000 levels"


def is_json(file: Input) -> bool:
    """By its start or, since a stream may begin with a remark or in mid-record, by its second line."""
    second = file.head.lstrip().partition("\n")[2]
    return bool(_START.match(file.head) or _ONE_A_LINE.match(second))


def first_records(file: Input) -> list[Record]:
    """A few records from the start of `file`, to tell its format by."""
    if file.sample is None:
        values = _values(file, msgspec.json.decode, lambda _problem, _at: None) if is_json(file) else ()
        file.sample = [record for _, value in islice(values, 20) for record in _objects(value)[:20]]
    return file.sample


def records(file: Input, tally: ReadTally, shape: type = dict) -> Iterator[Any]:
    """Each object at the top of `file` or in an array there: a dict or, from a line that fits, a `shape`."""
    for line, value in _values(file, msgspec.json.Decoder(shape).decode, tally.bad):
        tally.at = line
        if type(value) is shape or type(value) is dict:
            yield value
        elif (objects := _objects(value)) or value == []:
            yield from objects
        else:
            tally.bad("it is not a JSON object")


class JsonReader(ExportReader):
    """An export that is made of JSON objects."""

    shape: ClassVar[type] = dict
    """A msgspec struct here saves decoding the fields that it leaves out."""

    @abstractmethod
    def knows(self, record: Record) -> bool:
        """Whether `record` is surely in this format."""

    @abstractmethod
    def take(self, record: Record) -> None:
        """Add the posts of `record`. If it is malformed, the error that this causes marks it as bad."""

    def recognises(self, file: Input) -> bool:
        return any(map(self.knows, first_records(file)))

    def scan(self, file: Input) -> None:
        self.each(self.take, records(file, self.tally, self.shape))

    def each(self, take: Callable[[Record], None], records: Any) -> None:
        """Take the records of a file or a page one by one, so that a bad one spoils no other."""
        for record in records or ():
            try:
                take(record)
            except ChimeinError:
                raise
            except KeyError as error:
                self.tally.bad(f"the field {error} is missing")
            except (AttributeError, IndexError, TypeError, ValueError, OverflowError) as error:
                self.tally.bad(f"it is not in the {self.name} format ({str(error)[:80]})")


def _objects(value: object) -> list[Record]:
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def _mended(text: str) -> str:
    """JSON without the half of an emoji that is left when a text is cut, and which UTF-8 cannot hold."""
    return _ESCAPE.sub(lambda escape: "\ufffd" if escape["lone"] else escape[0], text)


def _values(
    file: Input, decode: Callable[[bytes], Any], bad: Callable[[str, int], None]
) -> Iterator[tuple[int, Any]]:
    """Each value with its line. Only a file of one value a line can go on after a bad one."""
    first, _, rest = file.head.strip().partition("\n")
    indented = first.startswith("{") and rest[:1] not in ("", "{") and not _ONE_A_LINE.match(first)
    if indented or first.startswith("["):
        yield from _documents(file)
        return
    for number, line in enumerate(file.lines(), 1):
        try:
            yield number, decode(line)
        except (ValueError, RecursionError):
            try:  # The slower decoder also takes NaN, which real dumps contain.
                if line.strip():
                    yield number, json.loads(_mended(line.decode()))
            except UnicodeError:
                bad(file.encoding_advice(), number)
            except RecursionError:
                bad(_TOO_DEEP, number)
            except ValueError as error:
                bad(f"it is cut off or is not JSON ({str(error).partition(':')[0]})", number)


def _documents(file: Input) -> Iterator[tuple[int, Any]]:
    """The values in and between top-level arrays, holding only one of them at a time."""
    decode = json.JSONDecoder().raw_decode
    blocks = file.text()
    text, at, line, depth = "", 0, 1, 0
    while True:
        gap = _BETWEEN.match(text, at)[0]  # type: ignore[index]
        at, line, depth = at + len(gap), line + gap.count("\n"), depth + gap.count("[") - gap.count("]")
        try:
            if depth > 1000:
                raise RecursionError
            value, end = decode(text, at)
        except RecursionError:
            raise InputError(f"{file.name}, line {line}: {_TOO_DEEP}") from None
        except ValueError as error:
            cut = not isinstance(error, json.JSONDecodeError) or error.msg.startswith("Unterminated")
            position = getattr(error, "pos", at)
            # Twice as much text each time keeps a large record from being parsed over and over.
            wanted = 1 + (len(text) - at) // (1 << 18) if cut or position > len(text) - 12 else 0
            if more := list(islice(blocks, wanted)):
                file.check_record_size(len(text) - at)
                text, at = text[at:] + "".join(more), 0
                continue
            if at == len(text) and depth == 0:
                return
            line += text.count("\n", at, position)
            cause = (
                "the file is cut off" if cut or not text[position:].strip() else str(error).partition(":")[0]
            )
            raise InputError(f"{file.name}, line {line}: this is not valid JSON: {cause}") from None
        if _SURROGATE.search(text, at, end):
            value = json.loads(_mended(text[at:end]))
        yield line, value
        at, line = end, line + text.count("\n", at, end)
