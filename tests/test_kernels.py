"""Kernels give the right answers to Python, to one another, and with the compiler switched off."""

import ast
import os
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chimein
from chimein import kernels
from chimein.kernels import EMPTY, inlined, kernel, record, simd, step
from chimein.kernels.borrowing import BorrowedArray
from chimein.storage.arrays import take_rows

compiled_only = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="this is about compiled code")

TALLY = record(count=np.int32, weight=np.float64)


def run_python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_uniform_is_splitmix64():
    # The first outputs of the reference implementation for this seed.
    outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert [kernels.uniform(1234567, i) for i in range(3)] == [(bits >> 11) / 2**53 for bits in outputs]


@given(st.lists(st.integers(-50, 50)), st.integers(-51, 51))
def test_contains_agrees_with_a_list(numbers, value):
    assert kernels.contains(np.array(sorted(numbers), np.int64), value) == (value in numbers)


@given(st.lists(st.integers(0, 20) | st.integers(0, 2**31 - 1), max_size=31))
def test_the_hash_table_agrees_with_a_dictionary(numbers):
    keys, values = np.zeros(32, np.int32), np.zeros(33, TALLY)
    values["count"][:-1] = 99
    kernels.clear(keys)
    for number in numbers:
        values[kernels.claim(keys, values, np.int32(number))]["count"] += 1
    assert set(keys.tolist()) == {EMPTY, *numbers}
    for number in {*numbers, *range(21)}:
        assert values[kernels.look_up(keys, number)]["count"] == numbers.count(number)


@given(st.lists(st.lists(st.integers(0, 9)), min_size=1), st.data())
def test_take_rows_agrees_with_lists(ragged, data):
    rows = data.draw(st.lists(st.integers(0, len(ragged) - 1)))
    offsets, at = take_rows(np.cumsum([0, *map(len, ragged)]), np.array(rows, np.int64))
    items = np.array([item for row in ragged for item in row])[at]
    assert [row.tolist() for row in np.split(items, offsets[1:])[:-1]] == [ragged[row] for row in rows]


class Halves(NamedTuple):
    left: Any
    right: Any


class Nested(NamedTuple):
    halves: Halves
    table: Any
    tallies: Any
    scale: float


class Extent(NamedTuple):
    size: int
    total: float


@inlined
def _dot(halves, start=0):
    total = 0.0
    for i in range(start, min(len(halves.left), len(halves.right))):
        total += halves.left[i] * halves.right[i]
    return total


@step
def _tail_sum(numbers, skipped):
    for _ in range(skipped):
        numbers = numbers[1:]
    return numbers.sum()


@kernel
def _doubled(numbers):
    return 2 * numbers


@step
def _measure(nested, row):
    left, right = nested.halves
    nested.tallies[row]["count"] += 1
    total = _dot(nested.halves) + _dot(Halves(left, right[1:]), start=1) + _tail_sum(left, row)
    return Extent(len(left), nested.scale * (total + nested.table[row].sum() + _doubled(right)[0]))


@kernel
def _measure_all(nested, rows):
    totals = np.empty(len(rows))
    for i in range(len(rows)):
        own = Halves(nested.halves.left.copy(), nested.halves.right.copy())
        totals[i] = _measure(nested, rows[i]).total + _dot(own)
    return totals


def test_steps_borrow_any_arrays_and_leave_no_references(tmp_path):
    left, right, tallies = np.arange(5.0), np.arange(5.0) + 2, np.zeros(3, TALLY)
    np.save(tmp_path / "table.npy", np.arange(6, dtype=np.float32).reshape(3, 2))
    table = np.load(tmp_path / "table.npy", mmap_mode="r")
    nested, rows = Nested(Halves(left, right), table, tallies, 0.5), np.arange(3, dtype=np.int32)
    shared = left @ right + left[1:4] @ right[2:] + 2 * right[0]
    expected = [0.5 * (shared + left[row:].sum() + table[row].sum()) for row in rows]
    np.testing.assert_array_equal(_measure_all(nested, rows), expected + left @ right)
    assert _measure(nested, row=1) == Extent(5, expected[1])
    assert tallies["count"].tolist() == [1, 2, 1]
    np.testing.assert_array_equal(_doubled(right), 2 * right)

    references = [sys.getrefcount(array) for array in (left, right, table, tallies)]
    _measure_all(nested, rows)
    assert [sys.getrefcount(array) for array in (left, right, table, tallies)] == references


@compiled_only
def test_a_step_gets_borrowed_arrays_and_one_kind_of_integer():
    witness = numba.njit(lambda array, number: None)

    @step
    def show(nested, number):
        witness(nested.halves.left, number)

    @numba.njit
    def caller(nested, narrow):
        show(nested, narrow)
        show(nested, 3)

    ones = np.ones(3)
    caller(Nested(Halves(ones, ones), ones, ones, 1.0), np.int32(2))
    assert witness.signatures == [(BorrowedArray(numba.typeof(ones)), numba.int64)]


@compiled_only
def test_a_step_cannot_return_what_it_borrowed():
    @step
    def first(halves):
        return 1, halves.left

    with pytest.raises(numba.TypingError, match="first returns a borrowed array"):
        numba.njit(lambda: first(Halves(np.ones(2), np.ones(2))))()


CACHED = """
import numpy as np
from chimein.kernels import contains, step

@step
def holds(numbers):
    return contains(numbers, 2)

print(holds(np.arange(3)), contains(np.arange(3), 5))
"""


def test_a_second_process_compiles_nothing(tmp_path):
    script = tmp_path / "cached.py"
    script.write_text(CACHED)
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1", "NUMBA_DISABLE_JIT": "0"}
    first, second = (run_python(script, **settings).decode() for _ in range(2))
    assert first.count("data saved") == second.count("data loaded") == 2
    assert "saved" not in second and second.splitlines()[-1] == "True False"


def _vector_operations(table, out):
    left, right = simd.load(table, 0, 0), simd.load(table, 1, simd.WIDTH)
    simd.store(out, 0, 0, (left + right - simd.repeat(2)) / right)
    simd.store(out, 1, 0, simd.larger(left, right))
    simd.store(out, 2, 0, simd.mantissa(left))
    simd.store(out, 3, 0, simd.exponent(left))
    simd.store(out, 4, 0, simd.two_to(simd.exponent(left)) * simd.mantissa(left))
    return simd.total(left), simd.largest(left)


@pytest.mark.parametrize("run", [_vector_operations, numba.njit(_vector_operations)], ids=["numpy", "llvm"])
def test_vector_operations(run):
    table = simd.pad(np.random.default_rng(0).lognormal(0, 9, (2, 2 * simd.WIDTH)))
    table.flags.writeable = False
    out, left, right = simd.padded(5, simd.WIDTH), table[0, : simd.WIDTH], table[1, simd.WIDTH :]
    total, largest = run(table, out)
    fraction, power = np.frexp(left)
    expected = [(left + right - 2) / right, np.maximum(left, right), 2 * fraction, power - 1, left]
    np.testing.assert_array_equal(out, expected)
    assert (total, largest) == (pytest.approx(left.sum(dtype=float), rel=1e-6), left.max())


def _byte_operations(left, right, bits, out):
    simd.store(out, 0, 0, simd.load_bytes(left, 1, 3))
    dots = [simd.dot(left, i, right, j, column) for i in range(3) for j in range(3) for column in (0, 128)]
    return dots, [simd.bit_count(one) for one in bits]


@pytest.mark.parametrize("run", [_byte_operations, numba.njit(_byte_operations)], ids=["numpy", "llvm"])
def test_byte_operations(run):
    rng, out = np.random.default_rng(0), simd.padded(1, simd.WIDTH)
    left, right = (rng.integers(-128, 128, (3, width), np.int8) for width in (256, 384))
    left[0], left[2], right[0] = -128, 127, -128
    left.flags.writeable = False
    bits = [0, 1, 2**63, 2**64 - 1, *rng.integers(2**63, size=9).tolist()]
    dots, counts = run(left, right, np.array(bits, np.uint64), out)
    products = left[:, None].astype(int) * right[:, :256]
    assert dots == products.reshape(-1, simd.DOT_WIDTH).sum(axis=1).tolist()
    assert counts == [f"{one:b}".count("1") for one in bits]
    np.testing.assert_array_equal(out[0], left[1, 3 : 3 + simd.WIDTH])


@compiled_only
def test_vectors_refuse_a_table_of_another_layout():
    for table in np.ones((2, 32)), np.ones((2, 64), np.float32)[:, ::2]:
        with pytest.raises(numba.TypingError):
            numba.njit(_vector_operations)(table, simd.padded(5, simd.WIDTH))


def answers():
    """Something from every kernel of the tokeniser, the joint model, the trees and the baselines."""
    from scipy.sparse import csr_array

    from chimein.evaluation import factorisation, pairwise
    from chimein.recommender import boosting, forest
    from chimein.simulate import simulate
    from chimein.text import tokenise

    texts = ["Don't @ada.b #tag u/x-y https://a.b/c?d www.e.f !!!!", "日本語の文 👩‍👩‍👧 🇳🇴 é", "", "x" * 99]
    tokens = tokenise([*texts, " ".join(f"w{number}" for number in range(400))])
    community = simulate(posts=60, seed=1).community
    model = chimein.TopicDiscourseModel(topics=3, modes=2, rounds=3, vocabulary=100).fit(community)
    best = model.recommend_all(3)

    rng = np.random.default_rng(0)
    values = rng.random((6, 32), np.float32)
    split = {"split_feature": 1, "threshold": 0.5, "internal_value": 0.25}
    leaves = {"left_child": {"leaf_value": -1.0}, "right_child": {"leaf_value": 2.0}}
    trees = forest.Forest.of([{"tree_structure": split | leaves}])
    rows, order = pairwise.Rows.of(csr_array(values * (values > 0.5))), np.arange(6, dtype=np.int32)
    members, vectors = values - 0.5, rng.random((32, 32), np.float32) - 0.5
    pairwise._descend(order, order, rows, members, vectors, 0.05, 0.01, 7)
    counts = np.zeros((6, 4), np.float32), np.zeros((32, 4), np.float32)
    factorisation._expected_counts(*rows, *(rng.random(one.shape, np.float32) for one in counts), *counts)

    larger = simulate(posts=110, seed=1).community
    recommender = chimein.Recommender(topics=3).fit(larger.subset(np.arange(110) < 100))
    recommender.observe(larger.posts[90:].with_columns(likes=1))
    recommender.delete("p3"), recommender.mute("ada", "bo")
    feed, near = recommender.recommend("ada"), recommender.latest(1)[0]
    personal = chimein.PersonalLanguageModel().fit(community)

    exact = {
        "feed": [(one.conversation_id, one.reasons) for one in feed],
        "audience": [one.user for one in recommender.audience(near)],
        "thread": recommender.thread(near),
        "friends": recommender.profile("ada").friends,
        "tokens": [tokens[i] for i in range(len(tokens))],
        "labels": model.labels.rows(),
        "best": best["conversation_id"].to_list(),
        "slots": [kernels.slot_of(np.full(64, EMPTY, np.int32), key) for key in (np.int32(2**31 - 1), 2**62)],
        "uniform": kernels.uniform(2**63 - 1, 2**40),
    }
    rounded = {
        "feed": [one.score for one in feed],
        "similar": [one.score for one in recommender.similar(near)],
        "draft": [one.score for one in recommender.similar(text="Which telescope?")],
        "digest": recommender.digest(users=["ada"], fill=True)["score"].to_numpy(),
        "perplexity": personal.perplexity("ada", ["Which telescope?"]),
        "scores": best["score"].to_numpy(),
        "posteriors": np.hstack(model.words.reader(tokens.lexicon).shares(tokens)),
        "trees": forest.scores(trees, values),
        "contributions": forest.contributions(trees, values),
        "gradients": np.hstack(boosting.gradients(rng.random(6), order % 3 == 0, np.array([0, 3, 6]))),
        "dots": pairwise._dots(rows, rows, order, order[::-1].copy()),
        "descent": members,
        "counts": np.vstack(counts),
    }
    return exact, rounded


def test_plain_python_gives_the_same_answers_and_no_warnings():
    exact, rounded = answers()
    plain_exact, plain_rounded = pickle.loads(run_python("-W", "error", __file__, NUMBA_DISABLE_JIT="1"))
    assert plain_exact == exact
    for name, values in rounded.items():
        np.testing.assert_allclose(plain_rounded[name], values, rtol=1e-3, atol=1e-4, err_msg=name)


def test_the_source_uses_only_numbas_public_modules_and_options():
    public = {"njit", "config", "types", "extending", "TypingError"}
    private_options = "_nrt", "no_cpython_wrapper", "no_cfunc_wrapper", "get_call_template"
    for path in Path(chimein.__file__).parent.rglob("*.py"):
        source, names = path.read_text(encoding="utf-8"), []
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
                names.append(f"{node.value.id}.{node.attr}")
        used = [name for name in names if name.startswith("numba.")]
        assert [name for name in used if name.split(".")[1] not in public or "._" in name] == [], path
        assert [option for option in private_options if option in source] == [], path


if __name__ == "__main__":
    sys.stdout.buffer.write(pickle.dumps(answers()))
