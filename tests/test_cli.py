import io
import json
import shutil
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import chimein
from chimein.cli.recommending import read_sent
from chimein.simulate import simulate
from chimein.writing import read_back


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder, community = tmp_path_factory.mktemp("cli"), simulate(1000).community
    community.save(folder / "posts.parquet")
    chimein.Recommender().fit(community).save(folder / "forum.chimein")
    return folder


@pytest.fixture(autouse=True)
def folder(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path, dirs_exist_ok=True))
    return tmp_path


def test_help_loads_nothing_heavy():
    script = "import sys, chimein.cli; print(*{'numpy', 'polars', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "\n"


def test_the_demo_says_that_it_is_simulated(command):
    status, out, _ = command("demo", "--posts", 800, "--save", "demo")
    assert status == 0 and "For ada (simulated community)" in out
    assert chimein.read("demo/posts.parquet").simulated and chimein.load("demo/demo.chimein").simulated


def test_fit_then_recommend_gives_the_librarys_answer(command):
    assert command("fit", "posts.parquet", "-o", "new.chimein").status == 0
    recommender = chimein.load("forum.chimein")
    expected = recommender.recommend("ada", joined=False)
    found = json.loads(command("recommend", "new.chimein", "ada", "--not-joined", "--json").out)
    assert [(row["conversation_id"], row["reasons"]) for row in found] == [
        (one.conversation_id, list(one.reasons)) for one in expected
    ]
    table = command("recommend", "new.chimein", "ada", "--not-joined").out
    assert all(recommender.conversation(one.conversation_id).title in table for one in expected)


def test_the_joint_model_alone(command):
    command("fit", "posts.parquet", "-o", "joint.chimein", "--model", "joint", "--topics", 5)
    assert len(json.loads(command("recommend", "joint.chimein", "ada", "-k", 3, "--json").out)) == 3


def test_a_handle_finds_its_member_and_a_stranger_is_told_so(command):
    by_handle, by_id = (command("recommend", "forum.chimein", user, "--json") for user in ("@Ada", "ada"))
    assert by_handle == by_id and not by_id.err
    assert "lively now" in command("recommend", "forum.chimein", "stranger").err


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "json"])
def test_a_digest_leaves_out_the_last_one(command, extension):
    first, second = f"first.{extension}", f"second.{extension}"
    command("digest", "forum.chimein", "-k", 2, "-o", first)
    command("digest", "forum.chimein", "-k", 2, "--sent", first, "-o", second)
    both = pl.concat(read_back(path, "user", "conversation_id") for path in (first, second))
    assert len(both) > 40 and both.is_unique().all()


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "json"])
def test_a_route_counts_the_last_one(command, extension):
    recommender, options = chimein.load("forum.chimein"), ("forum.chimein", "--per-person", 1, "--days", 30)
    limits, sent = {"per_person": 1, "active_within": timedelta(30)}, f"sent.{extension}"
    first = recommender.route(1, **limits)
    command("route", *options, "-k", 1, "-o", sent)
    assert read_sent([Path(sent)])["invited_at"].str.to_datetime(time_zone="UTC").equals(first["invited_at"])
    best = recommender.route(2, sent=first, **limits)["user"][0]
    expected = recommender.route(
        2, sent=first, exclude_users=[best], exclude_channels=["astronomy"], **limits
    )
    more = "--sent", sent, "--exclude-user", f"@{best}", "--exclude-channel", "astronomy", "--json"
    found = json.loads(command("route", *options, "-k", 2, *more).out)
    assert [row["user"] for row in found] == expected["user"].to_list() != []


def test_audience_route_and_similar(command):
    recommender = chimein.load("forum.chimein")
    (latest,) = recommender.latest(1)
    assert recommender.audience(latest)[0].name in command("audience", "forum.chimein", latest).out
    assert recommender.similar(latest)[0].conversation_id in command("similar", "forum.chimein", latest).out
    assert len(json.loads(command("route", "forum.chimein", "--json").out)) == len(recommender.route()) > 0


def test_similar_takes_a_draft_as_an_option_or_on_stdin(command, monkeypatch):
    recommender, draft = chimein.load("forum.chimein"), "Which telescope shows a nebula?"
    recommender.observe({"post_id": "p9", "accepted": True})
    recommender.save("forum.chimein")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(draft.encode())))
    for text, flags in (draft, []), ("-", ["answered"]), (draft, ["solved"]):
        options = "--text", text, "-k", 50, *(f"--{flag}" for flag in flags), "--json"
        found = json.loads(command("similar", "forum.chimein", *options).out)
        expected = recommender.similar(text=draft, k=50, **dict.fromkeys(flags, True))
        assert [row["conversation_id"] for row in found] == [one.conversation_id for one in expected] != []
    assert f"Like: {draft}" in command("similar", "forum.chimein", "--text", draft).out
    assert "No conversation" in command("similar", "forum.chimein", "--text", "").err


def test_digest_and_away_give_the_librarys_answers(command):
    recommender = chimein.load("forum.chimein")
    options = "--user", "@Ada", "--user", "stranger", "--fill", "--json"
    found = json.loads(command("digest", "forum.chimein", *options).out)
    assert found == recommender.digest(users=["ada", "stranger"], fill=True).to_dicts() != []
    assert "--fill" in command("digest", "forum.chimein", "--user", "stranger").err
    found = json.loads(command("recommend", "forum.chimein", "ada", "--away", "--json").out)
    assert [row["score"] for row in found] == [one.score for one in recommender.recommend("ada", away=True)]


def test_a_reimport_does_not_bring_a_forgotten_member_back(command):
    command("remove", "forum.chimein", "--member", "ada")
    command("fit", "posts.parquet", "-o", "forum.chimein")
    assert "ada" in chimein.read("posts.parquet").members.names
    assert "ada" not in chimein.load("forum.chimein").community().members.names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit empty.csv -o forum.chimein", "empty.csv"),
        ("fit missing.csv -o forum.chimein", "missing.csv"),
        ("fit posts.parquet -o posts.parquet", "move it away"),
        ("fit posts.parquet -o nowhere/m.chimein", "no folder"),
        ("recommend posts.parquet ada", "not a chimein model"),
        ("recommend forum.chimein ada --at 2001-01-01", "has seen posts up to"),
        ("recommend forum.chimein ada --at soon", "at is 'soon'"),
        ("audience forum.chimein c0", "no conversation 'c0'"),
        ("similar forum.chimein", "a CONVERSATION or --text"),
        ("similar forum.chimein c1 --text comet", "not both"),
        ("fit posts.parquet -o joint.chimein --model joint --encoder .", "has no encoder"),
        ("fit posts.parquet -o forum.chimein --encoder .", "has no tokenizer.json"),
        ("digest forum.chimein --sent posts.parquet", "with user and conversation_id"),
    ],
)
def test_bad_input_gets_one_line_and_harms_no_file(command, folder, arguments, message):
    (folder / "empty.csv").touch()
    files = {path: path.read_bytes() for path in folder.iterdir()}
    status, out, err = command(*arguments.split())
    assert (status, out) == (1, "") and message in err.splitlines()[-1] and err.count("error: ") == 1
    assert {path: path.read_bytes() for path in folder.iterdir()} == files
