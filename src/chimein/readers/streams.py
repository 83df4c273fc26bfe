"""One input file as a stream of bytes, text or records, within the limits on size."""

import codecs
import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, Any, AnyStr

from chimein.errors import InputError, require

MIB = 1 << 20
MAX_RECORD_SIZE = 64 * MIB
MAX_EXPANSION = 500
"""A file may unpack to this many times its size, plus one record. Real dumps reach about 20."""

_BLOCK_SIZE = MIB // 4  # Small enough to be split while it is still in the processor's cache.
_HEAD_SIZE = 1 << 16


class Allowance:
    """The bytes that one file on disk may still unpack to, over all its layers and members."""

    def __init__(self, size: int) -> None:
        self._left = MAX_RECORD_SIZE + MAX_EXPANSION * size

    def spend(self, size: int, name: str) -> None:
        self._left -= size
        require(self._left >= 0, f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit")


@dataclass
class Input:
    """A file, or a member of an archive. Each way of reading it starts again from its first byte."""

    name: str
    stream: IO[bytes]
    allowance: Allowance
    encoding: str | None
    on_disk: bool = False
    """Whether `stream` is the file called `name` itself, with no packing around it."""
    sample: list[dict[str, Any]] | None = None
    """Its first JSON records, once a reader has looked."""
    paid: int = 0
    """How many of its bytes have been taken from the allowance."""

    @cached_property
    def magic(self) -> bytes:
        """The first bytes."""
        return next(self.blocks(_HEAD_SIZE), b"")

    @cached_property
    def head(self) -> str:
        """The first text, good enough to tell formats apart."""
        text = self.magic.decode(self.encoding or "utf-8", "replace").removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def blocks(self, size: int = _BLOCK_SIZE) -> Iterator[bytes]:
        position = 0
        with unpacking(self.name):
            self.stream.seek(0)
            while block := self.stream.read(size):
                position += len(block)
                self.allowance.spend(max(0, position - self.paid), self.name)
                self.paid = max(position, self.paid)
                yield block

    def text(self) -> Iterator[str]:
        """Decoded blocks, with every line end as "\\n"."""
        decoder = codecs.getincrementaldecoder(self.encoding or "utf-8")()
        lines = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            blocks = self.blocks()
            yield lines.decode(next(blocks, b"")).removeprefix("\ufeff")
            yield from map(lines.decode, blocks)
            yield lines.decode(b"", final=True)
        except UnicodeError:
            raise InputError(self.encoding_advice()) from None

    def utf8(self) -> Iterator[bytes]:
        """Blocks of what should be UTF-8, unchecked, so that a bad byte spoils only its own record."""
        return self.undecoded() if self.encoding is None else map(str.encode, self.text())

    def undecoded(self) -> Iterator[bytes]:
        """Blocks with no byte-order mark, and lines that end in "\\n"."""
        blocks = self.blocks()
        if b"\r" in self.magic and b"\n" not in self.magic:
            blocks = (block.replace(b"\r", b"\n") for block in blocks)
        yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        yield from blocks

    def encoding_advice(self) -> str:
        return (
            f"{self.name} is not {self.encoding or 'UTF-8'} text: "
            "name its encoding, as in --encoding cp1252 or --encoding utf-16"
        )

    def split(self, blocks: Iterable[AnyStr], separator: AnyStr) -> Iterator[AnyStr]:
        """What lies between the separators in `blocks`, which is a record or less."""
        nothing = separator[:0]
        begun: list[AnyStr] = []
        edge = nothing  # Held back, since a separator may lie across two blocks.
        for block in blocks:
            whole = (edge + block).split(separator)
            rest = whole.pop()
            self.check_record_size(sum(map(len, begun)) + len(whole[0] if whole else rest))
            if whole:
                whole[0] = nothing.join(begun) + whole[0]
                begun.clear()
                yield from whole
            cut = max(0, len(rest) - len(separator) + 1)
            begun.append(rest[:cut])
            edge = rest[cut:]
        yield nothing.join(begun) + edge

    def lines(self) -> Iterator[bytes]:
        """Lines of `utf8`, with their ends. A buffered reader finds them much sooner than `split`."""
        lines = io.BufferedReader(_Blocks(self.utf8()), _BLOCK_SIZE)
        for line in iter(partial(lines.readline, MAX_RECORD_SIZE + 1), b""):
            if len(line) > MAX_RECORD_SIZE:
                self.check_record_size(len(line))
            yield line

    def check_record_size(self, size: int) -> None:
        if size > MAX_RECORD_SIZE:
            raise InputError(
                f"{self.name} has a record of over {MAX_RECORD_SIZE // MIB} MiB, which is the limit"
            )

    @contextmanager
    def random_access(self) -> Iterator[IO[bytes]]:
        """The content as a real file, for formats that jump about in it."""
        if self.on_disk:
            self.stream.seek(0)
            yield self.stream
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.blocks())
            copy.seek(0)
            yield copy


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(block))
        buffer[:size], self._rest = block[:size], block[size:]
        return size


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Name the file in whatever a decompressor or an archive library raises: each has its own errors."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{name} is truncated or damaged ({cause}): get a new copy") from error
