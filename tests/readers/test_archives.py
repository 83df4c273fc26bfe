import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import polars as pl
import py7zr
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein import read
from chimein.errors import InputError
from chimein.readers import streams
from chimein.readers.archives import zstd
from chimein.readers.jsonfiles import records
from chimein.readers.tally import ReadTally

ROWS = [{"id": f"p{n}", "user": "ada", "timestamp": 1.7e9 + n, "text": f"é {n**3}"} for n in range(300)]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS).encode()


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "About this export")
        archive.writestr("__MACOSX/._posts", b"\0\5")
        archive.writestr("data/posts", content)
    return packed.getvalue()


def tarred(content):
    packed, entry = io.BytesIO(), tarfile.TarInfo("./posts")
    entry.size = len(content)
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def seven_zipped(content):
    packed = io.BytesIO()
    with py7zr.SevenZipFile(packed, "w") as archive:
        archive.writestr(content, "posts")
    return packed.getvalue()


def long_window(content):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
    return packer.compress(content) + packer.flush()


PACKERS = [
    *(module.compress for module in (gzip, bz2, lzma)),
    long_window,
    zipped,
    tarred,
    seven_zipped,
    lambda content: gzip.compress(tarred(content)),
    lambda content: zipped(gzip.compress(content)),
]


@pytest.mark.parametrize("pack", PACKERS)
def test_packing_is_recognised_and_a_cut_is_an_error(save, pack):
    packed = pack(LINES)
    assert read(save(packed)).posts["text"].to_list() == [row["text"] for row in ROWS]
    for end in (len(packed) // 2, len(packed.rstrip(b"\0")) - 3):
        with pytest.raises(InputError, match="truncated or damaged"):
            read(save(packed[:end]))


def test_a_tar_cut_between_its_members_is_an_error(save):
    with pytest.raises(InputError, match="truncated"):
        read(save(tarred(LINES)[: 512 + -(-len(LINES) // 512) * 512]))


def test_parquet_packed_and_cut(save):
    content = io.BytesIO()
    pl.DataFrame(ROWS).write_parquet(content)
    assert len(read(save(zipped(content.getvalue())))) == len(ROWS)
    with pytest.raises(InputError, match="truncated"):
        read(save(content.getvalue()[:-9]))


def test_folders_and_globs(save, tmp_path):
    save(ROWS[:100], "export [1]/a.jsonl")
    save(ROWS[100:], "export [1]/b.jsonl")
    picture = save(b"\x89PNG\0\xff", "export [1]/logo.png")
    community = read(tmp_path / "export [1]")
    assert len(community) == len(read(tmp_path / "**" / "*.jsonl")) == len(read(tmp_path / "**")) == len(ROWS)
    assert "logo.png" in community.notes[0]
    with pytest.raises(InputError, match=r"logo\.png"):
        read([picture.with_name("a.jsonl"), picture])
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "*.mbox")
    save("id,user,text\n1,ada,hi\n", "export [1]/c.csv")
    with pytest.raises(InputError, match=r"c\.csv has no column for created_at"):
        read(tmp_path)


@pytest.mark.parametrize(
    "start",
    [
        b'{"text": "',
        b'[{"text": "',
        b'id,user,date,text\n1,a,2024-01-01,"',
        b"From a 00:00\nTo: b\n",
        b"<posts><row ",
    ],
)
@pytest.mark.parametrize("filler", [b"x", b"x\n"])
def test_a_record_past_the_limit_is_refused(save, monkeypatch, start, filler):
    monkeypatch.setattr(streams, "MAX_RECORD_SIZE", 200_000)
    with pytest.raises(InputError, match="limit" if filler == b"x" or b"{" not in start else "JSON"):
        read(save(start + filler * 1_100_000))


def test_expansion_layers_and_nesting_are_limited(save, monkeypatch):
    with pytest.raises(InputError, match="nested more deeply"):
        read(save('[{"a":' * 100_000))
    with pytest.raises(InputError, match="nested more deeply"):
        read(save('{"a":' * 100_000))
    packed = LINES
    for _ in range(5):
        packed = gzip.compress(packed)
    with pytest.raises(InputError, match="packed over 4 times"):
        read(save(packed))
    monkeypatch.setattr(streams, "MAX_RECORD_SIZE", 200_000)
    for pack in (bz2.compress, seven_zipped):
        with pytest.raises(InputError, match="over 500 times its size"):
            read(save(pack(LINES[:100] + b"\n" * 3_000_000)))


def dribbled(content, size):
    file = streams.Input("posts", io.BytesIO(content), streams.Allowance(len(content)), None)
    assert file.magic == content
    file.blocks = lambda: (content[at : at + size] for at in range(0, len(content), size))
    return file


@settings(derandomize=True)
@given(st.text("ab\n", max_size=30), st.sampled_from([b"\n", b"\nab", b"aab"]), st.integers(1, 7))
def test_splitting_ignores_where_blocks_end(text, separator, size):
    file = dribbled(text.encode(), size)
    assert list(file.split(file.blocks(), separator)) == text.encode().split(separator)
    assert list(file.lines()) == text.encode().splitlines(keepends=True)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text('[]{},"\\\né😀'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(VALUES, max_size=4), st.sampled_from([None, 1]), st.booleans(), st.integers(1, 9))
def test_a_streamed_array_equals_the_parsed_one(values, indent, escaped, size):
    objects = [{"value": value} for value in values]
    file = dribbled(json.dumps(objects, indent=indent, ensure_ascii=escaped).encode(), size)
    assert list(records(file, ReadTally(strict=True))) == objects
