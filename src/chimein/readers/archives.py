"""From paths, folders and globs to the files inside them, through compression and archives."""

import bz2
import errno
import glob
import gzip
import lzma
import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import IO, Any

from chimein.errors import require
from chimein.files import PathLike
from chimein.modelfile import MANIFEST
from chimein.readers.streams import MIB, Allowance, Input, unpacking

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_LAYERS = 4

Members = Iterator[tuple[str, IO[bytes]]]

_DECOMPRESSORS: dict[bytes | tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    tuple(b"BZh%d" % level for level in range(1, 10)): bz2.open,
    b"\xfd7zXZ\0": lzma.open,
    # Reddit's dumps declare a window of 2 GiB, which the decoder refuses by default.
    b"\x28\xb5\x2f\xfd": lambda stream: zstd.open(
        stream, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}


def paths_in(source: PathLike) -> list[Path]:
    """The file that `source` names, or the files under a folder or matching a glob, in order of name."""
    path = Path(source).expanduser()
    if path.is_dir():
        found = [each for each in path.rglob("*") if _is_content(each.relative_to(path).as_posix())]
        require(any(map(Path.is_file, found)), f"{source} is a folder with no files in it")
        return sorted(filter(Path.is_file, found))
    if path.exists():
        return [path]
    matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207 (absolute patterns)
    if not matches:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(source))
    nested = set(matches)
    return [each for match in matches if match.parent not in nested for each in paths_in(match)]


def inputs_in(path: Path, encoding: str | None) -> Generator[Input]:
    """The file at `path` with its packing taken off, or each member if it is an archive."""
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        if not path.is_file():  # A pipe can be read only once.
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        allowance = Allowance(stream.seek(0, os.SEEK_END))
        yield from _unpacked(Input(str(path), stream, allowance, encoding, on_disk=path.is_file()), 0)


def is_workbook(file: Input) -> bool:
    return _is_zip_with(file, "xl/workbook.xml")


def is_model(file: Input) -> bool:
    return _is_zip_with(file, MANIFEST)


def _is_zip_with(file: Input, name: str) -> bool:
    if not file.magic.startswith(b"PK\x03\x04"):
        return False
    with file.random_access() as stream, unpacking(file.name), zipfile.ZipFile(stream) as archive:
        return name in archive.namelist()


def _unpacked(file: Input, layers: int) -> Iterator[Input]:
    require(layers <= MAX_LAYERS, f"{file.name} is packed over {MAX_LAYERS} times, which is the limit")
    for magic, decompressor in _DECOMPRESSORS.items():
        if file.magic.startswith(magic):
            file.stream.seek(0)
            with decompressor(file.stream) as stream:
                inner = Input(file.name, stream, file.allowance, file.encoding)
                _refuse_a_bomb(inner, file)
                yield from _unpacked(inner, layers + 1)
            return
    if file.magic.startswith(b"PK\x03\x04") and not is_workbook(file) and not is_model(file):
        members = _zip_members
    elif file.magic.startswith(b"7z\xbc\xaf\x27\x1c"):
        members = _7z_members
    elif file.magic[257:263] in (b"ustar\0", b"ustar "):
        members = _tar_members
    else:
        yield file
        return
    with file.random_access() as archive, unpacking(file.name):
        for name, member in members(archive, file):
            if _is_content(name):
                inner = Input(f"{file.name}/{name}", member, file.allowance, file.encoding, paid=sys.maxsize)
                yield from _unpacked(inner, layers + 1)


def _refuse_a_bomb(content: Input, packed: Input) -> None:
    """Unpacking is much quicker than parsing, so content that starts out too dense is measured first."""
    blocks = content.blocks(MIB)
    if sum(map(len, islice(blocks, 8))) > 50 * packed.stream.tell():
        deque(blocks, maxlen=0)


def _is_content(name: str) -> bool:
    """False for what editors and file managers leave beside the data."""
    return not any(part.startswith((".", "~$", "__MACOSX")) for part in PurePosixPath(name).parts)


def _zip_members(stream: IO[bytes], file: Input) -> Members:
    with zipfile.ZipFile(stream) as archive:
        file.allowance.spend(sum(entry.file_size for entry in archive.infolist()), file.name)
        for entry in sorted(archive.infolist(), key=lambda entry: entry.filename):
            require(not entry.flag_bits & 1, f"{file.name} has a password: unpack it first")
            if not entry.is_dir():
                with archive.open(entry) as member:
                    yield entry.filename, member


def _tar_members(stream: IO[bytes], file: Input) -> Members:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for entry in archive:
            if entry.isfile() and (member := archive.extractfile(entry)):
                file.allowance.spend(entry.size if entry.issparse() else 0, file.name)
                yield entry.name, member
        stream.seek(archive.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # tarfile just stops at a cut.
            raise EOFError("it has no end marker")


def _7z_members(stream: IO[bytes], file: Input) -> Members:
    import py7zr

    with tempfile.TemporaryDirectory() as folder, py7zr.SevenZipFile(stream) as archive:
        require(not archive.needs_password(), f"{file.name} has a password: unpack it first")
        file.allowance.spend(sum(entry.uncompressed for entry in archive.list()), file.name)
        copies: list[tuple[str, Path]] = []

        def create(name: str) -> IO[bytes]:  # Numbered, so that no member chooses where it is written.
            copies.append((name, Path(folder, str(len(copies)))))
            return copies[-1][1].open("wb")

        factory: Any = SimpleNamespace(create=create)
        archive.extractall(factory=factory)
        for name, copy in sorted(copies):
            with copy.open("rb") as member:
                yield name, member
