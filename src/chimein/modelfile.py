"""The model file: a ZIP archive of JSON, NumPy arrays and Parquet tables. Nothing in it is executed.

Parts are stored unpacked and aligned, so that opening a file maps its arrays and copies nothing.
"""

import io
import json
import math
import mmap
import os
import struct
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import polars as pl
from numpy.lib import format as npy
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_hexdigest

from chimein import parallel
from chimein.errors import InputError, ModelFileError
from chimein.files import PathLike, replacing
from chimein.storage.arrays import Column, Contents, verify

VERSION = 3
MANIFEST = "chimein.json"

_ALIGNMENT = 64
_HEADER = struct.Struct("<26xHH")  # A part's local header, up to the lengths of its name and extra field.
_ZIP64_FIELD, _PADDING_FIELD = 20, 0xD935
_WRITE_BYTES = 16 << 20


class Saved(NamedTuple):
    kind: str
    version: int
    contents: Contents


def write(path: PathLike, kind: str, contents: Contents) -> None:
    """Write atomically: a failure leaves an existing file as it was."""
    with replacing(path) as file:
        pack(file, kind, contents)


def pack(file: BinaryIO, kind: str, contents: Contents) -> None:
    """Write the archive into an open file."""
    with zipfile.ZipFile(file, "w") as archive:

        def store(value: Any) -> object:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.filelist)}.{'parquet' if isinstance(value, pl.DataFrame) else 'npy'}"
            checksum = xxh3_64()
            with archive.open(_aligned(name, file.tell()), "w", force_zip64=True) as part:
                for piece in _pieces(value):
                    part.write(piece)
                    checksum.update(piece)
            rows = {"rows": len(value)} if isinstance(value, Column) else {}
            return {"$part": name, "xxh3": checksum.hexdigest(), **rows}

        manifest = json.dumps({"version": VERSION, "kind": kind, "contents": contents}, default=store)
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)


def read(path: PathLike) -> Saved:
    """What was given to `write`, with the arrays mapped. Writing to them changes only this process's copy."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ModelFileError(f"{path}: {error.strerror}; give a file that `chimein fit` wrote") from error
    with file, checking(path):
        if os.name == "nt":  # Windows would not let a mapped file be replaced.
            return _unpacked(file, np.fromfile(file, np.uint8), path)
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return _unpacked(file, np.frombuffer(mapped, np.uint8), path)


def unpack(file: io.BytesIO, name: str) -> Saved:
    """`read`, for a file in memory. The arrays are views of it."""
    with checking(name):
        return _unpacked(file, np.frombuffer(file.getbuffer(), np.uint8), name)


@contextmanager
def checking(path: PathLike) -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to the file at `path`."""
    try:
        yield
    except (ModelFileError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = f" ({error})" if type(error) in (ValueError, InputError) and "\n" not in str(error) else ""
        cause = f" (it lacks {error})" if type(error) is KeyError else cause
        raise ModelFileError(
            f"{path}: not a chimein model, or cut short or damaged{cause[:100]}; "
            "copy it again, or make one from posts with `chimein fit`"
        ) from error


def _aligned(name: str, offset: int) -> zipfile.ZipInfo:
    """A part whose data starts on a boundary, by an extra field of padding as Android's zipalign writes."""
    info = zipfile.ZipInfo(name)
    padding = -(offset + _HEADER.size + len(name) + _ZIP64_FIELD + 6) % _ALIGNMENT
    info.extra = struct.pack("<HHH", _PADDING_FIELD, 2 + padding, _ALIGNMENT) + bytes(padding)
    return info


def _pieces(value: Any) -> Iterator[Any]:
    """A part's bytes. A column ends in spare rows, so that the posts that come next need no copy of it."""
    head = io.BytesIO()
    if isinstance(value, pl.DataFrame):
        value.write_parquet(head)
        yield head.getvalue()
        return
    array = np.asarray(value.array if isinstance(value, Column) else value, order="C")
    spare = np.zeros((len(value) // 16, *array.shape[1:]), array.dtype) if isinstance(value, Column) else None
    shape = array.shape if spare is None else (len(array) + len(spare), *array.shape[1:])
    npy.write_array_header_1_0(head, npy.header_data_from_array_1_0(array) | {"shape": shape})
    yield head.getvalue()
    for some in (array,) if spare is None else (array, spare):
        flat = some.reshape(-1).view(np.uint8)
        yield from (flat[start : start + _WRITE_BYTES] for start in range(0, len(flat), _WRITE_BYTES))


def _unpacked(file: BinaryIO, whole: NDArray[np.uint8], path: PathLike) -> Saved:
    with zipfile.ZipFile(file) as archive:
        # Parts are stored as they are, so a small file cannot unpack to a huge one.
        verify(all(part.compress_type == zipfile.ZIP_STORED for part in archive.infolist()), "it is packed")
        manifest = archive.read(MANIFEST)
        if (version := json.loads(manifest)["version"]) > VERSION:
            raise ModelFileError(
                f"{path}: written in format {version}, and this release reads up to {VERSION}; "
                "upgrade chimein"
            )
        parts: list[tuple[NDArray[np.uint8], str]] = []

        def fetch(value: dict[str, Any]) -> object:
            if "$part" not in value:
                return value
            info = archive.getinfo(value["$part"])
            if info.filename.endswith(".parquet"):
                return pl.read_parquet(archive.read(info))
            if version == 1:
                return np.load(io.BytesIO(archive.read(info)))
            start = (
                info.header_offset + _HEADER.size + sum(_HEADER.unpack_from(whole.data, info.header_offset))
            )
            parts.append((whole[start : start + info.file_size], value["xxh3"]))
            array = _array(parts[-1][0])
            return Column(array[: value["rows"]], array) if "rows" in value else array

        found = json.loads(manifest, object_hook=fetch)
    # ZIP's own CRC-32 would take several times as long as all the rest of a load.
    sums = parallel.run(lambda part: xxh3_64_hexdigest(part[0].data) == part[1], parts)
    verify(all(sums), "a checksum is wrong")
    return Saved(str(found["kind"]), version, found["contents"])


def _array(part: NDArray[np.uint8]) -> NDArray[Any]:
    head = io.BytesIO(part[:4096].data)
    npy.read_magic(head)
    shape, _, dtype = npy.read_array_header_1_0(head)
    array = np.frombuffer(part.data, dtype, math.prod(shape), head.tell()).reshape(shape)
    return array if array.ctypes.data % 8 == 0 else array.copy()
