"""The model file: a ZIP archive of JSON, NumPy arrays and Parquet tables. Nothing in it is executed."""

import io
import json
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from chimein.errors import ModelFileError
from chimein.files import PathLike, replacing

VERSION = 1
MANIFEST = "chimein.json"

Contents = dict[str, Any]
"""JSON values, arrays and data frames, nested in dictionaries and lists."""


def write(path: PathLike, kind: str, contents: Contents) -> None:
    """Write atomically: a failure leaves an existing file as it was."""
    with replacing(path) as file:
        pack(file, kind, contents)


def pack(file: BinaryIO, kind: str, contents: Contents) -> None:
    """Write the archive into an open file."""
    with zipfile.ZipFile(file, "w") as archive:

        def store(value: object) -> object:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.namelist())}.{'parquet' if isinstance(value, pl.DataFrame) else 'npy'}"
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as part:
                if isinstance(value, pl.DataFrame):
                    value.write_parquet(part)
                else:
                    np.save(part, np.asarray(value), allow_pickle=False)
            return {"$part": name}

        manifest = json.dumps({"version": VERSION, "kind": kind, "contents": contents}, default=store)
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)


def read(path: PathLike | BinaryIO) -> tuple[str, Contents]:
    """The kind of model and its contents, as they were given to `write`."""
    try:
        with zipfile.ZipFile(path) as archive:
            # Parts are stored as they are, so a small file cannot unpack to a huge one.
            if any(part.compress_type != zipfile.ZIP_STORED for part in archive.infolist()):
                raise zipfile.BadZipFile

            def fetch(value: dict[str, Any]) -> object:
                if "$part" not in value:
                    return value
                part = io.BytesIO(archive.read(value["$part"]))
                return pl.read_parquet(part) if value["$part"].endswith(".parquet") else np.load(part)

            manifest = archive.read(MANIFEST)
            if (version := json.loads(manifest)["version"]) > VERSION:
                raise ModelFileError(
                    f"{path}: written in format {version}, and this release reads up to {VERSION}; "
                    "upgrade chimein"
                )
            found = json.loads(manifest, object_hook=fetch)
            return found["kind"], found["contents"]
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"{path}: {error.strerror}; give a file that `chimein fit` wrote") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        pl.exceptions.PolarsError,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ModelFileError(
            f"{path}: not a chimein model, or cut short or damaged; "
            "copy it again, or make one from posts with `chimein fit`"
        ) from error
