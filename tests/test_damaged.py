"""A damaged model file gets one clear line, or else loads and answers. It never crashes or hangs.

The files are opened by this module as a program, so that a segmentation fault fails one test.
"""

import faulthandler
import io
import json
import os
import resource
import subprocess
import sys
import traceback
import warnings
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import chimein
from chimein import ChimeinError, PersonalLanguageModel, Recommender, TopicDiscourseModel, modelfile
from chimein.errors import ModelFileError
from chimein.simulate import simulate
from chimein.storage.arrays import Column

MODELS = {
    "recommender": Recommender(topics=3),
    "joint": TopicDiscourseModel(topics=3, modes=3, rounds=2),
    "personal": PersonalLanguageModel(order=2),
}
NEW_POSTS = [
    {
        "post_id": "new",
        "parent_id": "p9",
        "author": "ada",
        "created_at": "2030-01-01",
        "text": "A telescope, @bo?",
        "links": ["c1"],
    },
    {"post_id": "p10", "text": "An edit"},
]


def damaged(value):
    """Every damaged copy of `value` or of anything in it, with a label."""
    if isinstance(value, Column):
        yield from ((label, Column(array)) for label, array in damaged(value.array) if array is not None)
        yield "as an array", value.array
    elif isinstance(value, np.ndarray):
        yield from damaged_arrays(value)
    elif isinstance(value, pl.DataFrame):
        yield from damaged_tables(value)
    elif isinstance(value, dict):
        for key in value:
            yield f"{key} missing", {other: value[other] for other in value if other != key}
            yield from ((f"{key} {label}", value | {key: new}) for label, new in damaged(value[key]))
    elif isinstance(value, list):
        yield from [("cut", value[:-1]), ("with a number", [*value, 7]), ("with a list", [*value, ["a"]])]
        for at in range(len(value) if len(value) <= 2 else 1):
            yield from (
                (f"{at} {label}", [*value[:at], new, *value[at + 1 :]]) for label, new in damaged(value[at])
            )
    else:
        yield from ((f"= {new}", new) for new in (-1, 10**12, float("nan"), "text"))
    yield "null", None


def damaged_arrays(array):
    yield from [("cut", array[:-1]), ("narrow", array[..., :1])][: array.ndim]
    yield (
        "of another type",
        np.zeros(array.shape, np.int16) if array.dtype.names else array.astype(np.float16),
    )
    for field in array.dtype.names or [...]:
        kind = array.dtype if field is ... else array.dtype[field]
        if kind.kind in "iu":
            numbers = {max(np.iinfo(kind).min, -(2**30)), min(np.iinfo(kind).max, 2**62), 0}
        else:
            numbers = {-1e30, 1e30, np.nan, 0} if kind.kind == "f" else {False, True}
        for number in numbers:
            copy = array.copy()
            copy[field][slice(1, -1, 2) if len(array) > 2 else slice(None)] = number
            yield f"{field} = {number}", copy
    if "left" in (array.dtype.names or ()) and len(array):
        for label, children in (
            ("a cycle", 0),
            ("its own child", np.arange(len(array))),
            ("the last", len(array) - 1),
        ):
            copy = array.copy()
            copy["left"] = children
            yield label, copy


def damaged_tables(table):
    yield from [("cut", table[:-1]), ("empty", table.clear()), ("doubled", pl.concat([table, table]))]
    some = pl.int_range(pl.len()) % 2 == 1
    for name, kind in table.schema.items():
        yield f"{name} missing", table.drop(name)
        yield (
            f"{name} of another type",
            table.with_columns(pl.lit(1.5 if kind == pl.String else "a").alias(name)),
        )
        extremes = kind.is_integer() or kind.is_temporal()
        plain = table[name].to_physical().dtype
        for label, new in {
            "null": None,
            **({"least": plain.min(), "most": plain.max()} if extremes else {}),
        }.items():
            column = pl.when(some).then(new).otherwise(pl.col(name).to_physical()).cast(kind)
            yield f"{name} = {label}", table.with_columns(column.alias(name))


def first_format(kind, contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:

        def store(value):
            is_table = isinstance(value, pl.DataFrame)
            with archive.open(
                name := f"{len(archive.filelist)}.{'parquet' if is_table else 'npy'}", "w"
            ) as part:
                value.write_parquet(part) if is_table else np.save(part, value)
            return {"$part": name}

        manifest = json.dumps({"version": 1, "kind": kind, "contents": contents}, default=store)
        archive.writestr(modelfile.MANIFEST, manifest)
    return file.getvalue()


def current_format(kind, contents):
    modelfile.pack(file := io.BytesIO(), kind, contents)
    return file.getvalue()


def damaged_files(path, only):
    """With `only`, the damage is to the parts that have one of those names."""
    (kind, version, contents), whole = modelfile.read(path), path.read_bytes()
    write = first_format if version == 1 else current_format
    yield "whole", write(kind, contents)
    for label, new in damaged(contents):
        if not only or set(only) & set(label.split()[:2]):
            yield label, write(kind, new)
    if only:
        return
    for at in [*range(0, len(whole), len(whole) // 30), *range(len(whole) - 1, len(whole) - 3000, -97)]:
        yield f"cut at {at}", whole[:at]
        yield f"flipped at {at}", whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :]


def questions(model):
    if isinstance(model, Recommender):
        yield from (lambda: model.recommend("ada"), lambda: model.profile("ada"), model.members, model.route)
        yield from (
            model.community,
            lambda: model.words.summary(3),
            lambda: model.latest(topic=0),
            lambda: model.similar(text="Which telescope shows a zorblat?"),
            lambda: model.digest(2, users=["ada"]),
            lambda: model.recommend("bo", 2, away=True),
        )
        for ask in model.audience, model.similar, model.thread:
            yield lambda ask=ask: [ask(name) for name in ["c1", *model.latest(1)]]
    elif isinstance(model, TopicDiscourseModel):
        yield from (model.recommend_all, lambda: model.score("ada", ["c1"]), lambda: model.words.summary(3))
        yield from (lambda: model.member_mixture("ada"), lambda: model.conversation_mixture("c1"))
    else:
        yield from (
            lambda: model.profile("ada"),
            lambda: model.attribute(["Which telescope?"], ["ada", "bo"]),
        )


def use(model):
    changes = [lambda: model.observe(NEW_POSTS)]
    if isinstance(model, Recommender):
        changes += [lambda: model.hide("c2"), lambda: model.forget("bo")]
    for step in [*questions(model), *changes, next(questions(model))]:
        with suppress(ChimeinError):
            step()


def open_each(original, path, only):
    """Print each label before its file is opened, so that the last line names a crash."""
    failures = []
    for label, content in damaged_files(original, only):
        print(label, flush=True)
        faulthandler.dump_traceback_later(300, exit=True)  # Time enough to compile.
        path.unlink(missing_ok=True)
        path.write_bytes(content)
        try:
            try:
                use(chimein.load(path))
            except ModelFileError as error:
                assert label != "whole" and "\n" not in str(error), error
        except BaseException as error:  # A panic in Polars is no Exception.
            place = traceback.extract_tb(error.__traceback__)[-1]
            failures.append(f"{label}: {error!r:.100} at {Path(place.filename).name}:{place.lineno}")
        if (gigabytes := resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6) > 4 and not failures:
            failures.append(f"{label}: it took {gigabytes:.0f} GB")
    sys.exit("\n".join(failures) or None)


def survived(original, folder, *only):
    """The labels of the files that were tried. A damaged name of an encoder is not sought on the hub."""
    done = subprocess.run(
        [sys.executable, __file__, original, folder / "damaged.chimein", *only],
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{done.stderr}\nThe last file: {done.stdout.splitlines()[-1:]}"
    return done.stdout.splitlines()


@pytest.mark.parametrize("version", [1, modelfile.VERSION])
@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_damage(name, version, tmp_path):
    original = Path(__file__).with_name("stored") / f"1-{name}.chimein"
    if version > 1:
        model = MODELS[name].fit(simulate(400).community)
        if name == "recommender":
            model.observe({"post_id": f"p{n}", "links": ["c1", "c2"], "accepted": True} for n in (9, 10, 11))
            model.hide("c3"), model.delete("p20"), model.dismiss("ada", "c4"), model.forget("cy")
            model.mute("ada", "dee"), model.unfollow("ada", "bo")
        model.save(original := tmp_path / "original.chimein")
    if name == "recommender":
        assert chimein.load(original).trained
    labels = survived(original, tmp_path)
    if name == "recommender" and version > 1:
        parts = {"word_vectors", "vectors", "openings", "factors", "factor_rows", "draw", "interest_ranker"}
        assert parts <= {label.split()[1] for label in labels if label.startswith("state ")}


def test_damage_to_what_a_pretrained_encoder_adds(tmp_path):
    from tests.vectors.encoders import write_encoder  # Not on the path when this runs as a program.

    write_encoder(tmp_path / "tiny")
    model = Recommender(topics=3, encoder=tmp_path / "tiny").fit(simulate(100).community)
    model.save(original := tmp_path / "original.chimein")
    assert "state pretrained width = -1" in survived(original, tmp_path, "encoder", "pretrained", "openings")


if __name__ == "__main__":
    faulthandler.enable()
    warnings.simplefilter("ignore", RuntimeWarning)
    open_each(*map(Path, sys.argv[1:3]), sys.argv[3:])
