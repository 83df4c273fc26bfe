"""`chimein evaluate` and `chimein report`, as they are typed."""

import json
import sys

import polars as pl
import pytest


@pytest.fixture
def run(simulation, tmp_path, monkeypatch, command):
    simulation.community.posts.with_columns(act=simulation.post_modes).head(600).write_parquet(
        tmp_path / "posts.parquet"
    )
    monkeypatch.chdir(tmp_path)
    return lambda line: command(*line.split())


def test_the_defaults_need_no_extra_and_the_papers_name_theirs(run, monkeypatch, tmp_path):
    for name in (
        "gensim",
        "sklearn",
        "pandas",
        *(name for name in sys.modules if name.startswith("sklearn.")),
    ):
        monkeypatch.setitem(sys.modules, name, None)
    code, out, _ = run("evaluate posts.parquet --questions 30")
    assert code == 0
    assert "first replies" in out
    code, out, _ = run("report posts.parquet --questions 30")
    assert code == 0
    assert out.strip() in (tmp_path / "report.html").read_text("utf-8")
    code, _, err = run("evaluate posts.parquet -e zeng")
    assert code == 1
    assert "pip install '.[eval]'" in err


def test_a_validation_run_says_so_on_the_screen_and_in_its_file(run, community):
    community.posts.write_parquet("more.parquet")
    code, out, err = run("evaluate more.parquet -e digest --validation")
    assert code == 0
    assert "(validation slice)" in " ".join(out.split())
    assert "the newest fifth, 300 posts, was left out" in err
    assert run("evaluate more.parquet -e audience --validation -o invited.csv")[0] == 0
    assert pl.read_csv("invited.csv")["validation"].all()


def test_json_and_csv_hold_the_same_rows(run):
    code, out, _ = run("evaluate posts.parquet -e modes --labels act --json -o modes.csv")
    rows = json.loads(out)
    assert code == 0
    assert [row["table"] for row in rows] == pl.read_csv("modes.csv")["table"].to_list()
    assert rows[0]["n"] == 600


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("evaluate posts.parquet --search", "--search goes with --experiment zeng"),
        ("evaluate posts.parquet -e zeng --validation", "--validation goes with --experiment replay, digest"),
        ("evaluate posts.parquet -e huang --encoder some", "--encoder goes with --experiment replay, digest"),
        ("evaluate posts.parquet -e related", "needs the column links"),
        ("evaluate posts.parquet -e taste-ablation --questions 3", "questions must be at least 20"),
        ("evaluate posts.parquet -e modes", "modes needs --labels COLUMN"),
        ("evaluate posts.parquet -e modes --labels stance", "has no column 'stance'"),
        ("evaluate posts.parquet --questions 0", "questions must be at least 20"),
        ("evaluate posts.parquet -e huang --splits 1", "splits must be at least 2"),
        ("report posts.parquet -o posts.parquet", "end the page's name with .html"),
        ("report posts.parquet -o nowhere/report.html", "there is no folder nowhere"),
    ],
)
def test_a_mistake_gets_one_line(run, line, advice):
    code, _, err = run(line)
    assert code == 1
    assert advice in err.splitlines()[-1]
