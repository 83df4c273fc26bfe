"""Removals between commands, model files and stores: none is lost, and each can be listed and undone."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import chimein
from benchmarks.servers import CHIMEIN, Service, wait_for
from chimein.cli.models import open_recommender
from chimein.errors import InputError
from chimein.service.replica import pack
from chimein.service.store import Store

STORED = Path(__file__).parents[1] / "stored"
REMOVALS = {
    "delete": ["--post", "p30"],
    "hide": ["--conversation", "c7"],
    "close": ["--close", "c7"],
    "dismiss": ["--dismiss", "bo", "c9"],
    "mute": ["--mute", "bo", "cy"],
    "block": ["--block", "bo", "cy"],
}


@pytest.fixture(autouse=True)
def folder(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_file, "forum.chimein")
    chimein.load(model_file).community().save("export.parquet")
    return tmp_path


@pytest.fixture
def run(command):
    def succeed(*arguments):
        status, out, err = command(*arguments)
        assert status == 0, err
        return json.loads(out) if "--json" in arguments else out + err

    return succeed


@pytest.fixture(params=["file", "sqlite", "postgresql"])
def model(request):
    """A model file, or a store that no service is running on."""
    if request.param == "file":
        return "forum.chimein"
    address = "forum.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
    with closing(Store(address)) as store:
        store.migrate()
        store.start_with(pack(chimein.load("forum.chimein")), "origin")
    return address


def held(model):
    community = open_recommender(str(model)).community(hidden=False)
    return community.posts.rows(), sorted(community.follows.rows())


def ids(rows):
    return {row["conversation_id"] for row in rows}


def test_each_removal_is_listed_and_undone_alone(run, model):
    before = held(model)
    removals = REMOVALS | {"unfollow": ["--unfollow", *before[1][0][:2]]}
    assert "Posts removed: 1\n" in run(
        "remove", model, *(word for each in removals.values() for word in each)
    )
    assert all(now != then for now, then in zip(held(model), before, strict=True))
    for kind in reversed(list(removals)):
        listed = run("removals", model, "--json")
        assert {row["kind"]: row["target"] for row in listed} == {k: each[-1] for k, each in removals.items()}
        assert "There is no" not in run("remove", model, "--undo", *removals.pop(kind))
    assert run("removals", model, "--json") == [] and held(model) == before


def test_removals_at_once_are_all_kept(run, model):
    asked = [["--member", "ada"], ["--member", "bo"], ["--post", "p30"], ["--conversation", "c7"]]
    running = [subprocess.Popen([*CHIMEIN, "remove", model, *each], stderr=subprocess.PIPE) for each in asked]
    for process in running:
        assert b"Done" in process.communicate()[1] and process.returncode == 0
    assert [row["kind"] for row in run("removals", model, "--json")] == ["delete", "hide", "forget", "forget"]


def test_a_fit_does_not_write_over_a_removal_made_meanwhile(run, command, monkeypatch):
    def fit_slowly(*arguments, **settings):
        subprocess.run([*CHIMEIN, "remove", "forum.chimein", "--post", "p30"], check=True)
        return fit(*arguments, **settings)

    fit = chimein.Recommender.fit
    monkeypatch.setattr(chimein.Recommender, "fit", fit_slowly)
    assert "run it again" in command("fit", "export.parquet", "-o", "forum.chimein").err
    assert len(run("removals", "forum.chimein", "--json")) == 1


@pytest.mark.parametrize("model", ["file", "sqlite"], indirect=True)
@pytest.mark.parametrize("removal", [["--member", "ada"], ["--conversation", "c7"]])
def test_a_new_name_does_not_bring_back_what_was_removed(run, command, model, removal):
    run("remove", model, *removal)
    for start in ["fit", "-o", "week2.chimein"], ["serve", "--port", 0]:
        status, _, err = command(*start, "export.parquet")
        assert status == 1 and f"--removals {model}" in err and not Path("week2.chimein").exists()
    run("fit", "export.parquet", "-o", "week2.chimein", "--removals", model)
    assert held("week2.chimein") == held(model)
    run("fit", "export.parquet", "-o", "all.chimein", "--fresh")
    assert len(held("all.chimein")[0]) == 800


def test_the_sites_own_marks_stop_only_a_fit_that_has_lost_them(run, command):
    posts = chimein.read("export.parquet").posts
    posts.with_columns(deleted=posts["post_id"] == "p30").write_parquet("marked.parquet")
    for name in "one.chimein", "two.chimein":
        run("fit", "marked.parquet", "-o", name)
    assert "--removals one.chimein" in command("fit", "export.parquet", "-o", "three.chimein").err


def test_posts_may_come_from_a_model_or_a_store(run, model):
    run("remove", model, "--conversation", "c7", "--mute", "bo", "cy", "--member", "ada")
    posts, follows = held(model)
    assert follows and all(post[1] != "c7" for post in posts)
    run("fit", model, "-o", "new.chimein")
    assert held("new.chimein") == (posts, follows)
    assert run("removals", "new.chimein", "--json") == run("removals", model, "--json")
    run("remove", "new.chimein", "--undo", "--conversation", "c7")
    assert chimein.load("new.chimein").thread("c7")
    run("import", model, "-o", "export.parquet")
    assert chimein.read("export.parquet").posts.rows() == posts
    run("fit", model, "-o", "joint.chimein", "--model", "joint", "--topics", 3)
    assert set(chimein.load("joint.chimein").labels["post_id"]) == {post[0] for post in posts}


@pytest.mark.parametrize("model", ["sqlite"], indirect=True)
def test_an_evaluation_and_a_report_leave_out_what_is_hidden(run, model, monkeypatch):
    from chimein.cli.evaluate import Plan

    seen, read = [], Plan.read
    monkeypatch.setattr(Plan, "read", lambda *arguments: seen.append(read(*arguments)) or seen[-1])
    run("remove", model, "--conversation", "c7")
    run("evaluate", model, "--questions", 50)
    run("report", model, "--questions", 50)
    assert [community.posts.rows() for community in seen] == 2 * [held(model)[0]]
    assert "c7" not in seen[0].conversations.names


def test_commands_follow_a_running_service_and_it_follows_them(run, address, folder):
    with Service(folder, "forum.chimein", "--store", address, "--refit-every", 0) as service:
        first, second, *_ = (row["conversation_id"] for row in run("recommend", address, "bo", "--json"))
        service.tell("hide", {"conversation_id": first})
        service.tell("dismiss", {"user": "bo", "conversation_id": second})
        run("remove", "forum.chimein", "--conversation", first, "--dismiss", "bo", second)
        for name, *arguments in (
            ["recommend", "bo"],
            ["digest"],
            ["audience", second],
            ["route"],
            ["similar", second],
            ["topics"],
            ["removals"],
        ):
            answer = run(name, address, *arguments, "--json")
            assert answer and answer == run(name, "forum.chimein", *arguments, "--json"), name
        run("remove", address, "--member", "ada")
        wait_for(lambda: not service.ask("profile", user="ada")["posts"])
        wait_for(lambda: not service.ask("status")["refitting"])
        assert service.ask("status")["refit_error"] is None


def test_serve_takes_over_what_was_removed_from_its_file_once(run, folder):
    with Service(folder, "forum.chimein", "--refit-every", 0) as service:
        pair = held("forum.chimein")[1][-1][:2]
        everything = [word for each in REMOVALS.values() for word in each]
        run("remove", "forum.chimein", *everything, "--unfollow", *pair, "--member", "ada")
        service.kill()
        service.start()
        assert service.ask("removals") == run("removals", "forum.chimein", "--json")
        assert held("chimein.db") == held("forum.chimein")
        service.tell("unhide", {"conversation_id": "c7"})
        service.kill()
        service.start()
        assert service.ask("thread", conversation_id="c7")


@pytest.mark.parametrize("question", [["recommend", "bo"], ["similar", "c9"], ["route"], ["digest"]])
def test_every_list_of_conversations_can_be_narrowed(run, question):
    def found(*options):
        return ids(run(question[0], "forum.chimein", *question[1:], "--json", *options))

    recommender, one = chimein.load("forum.chimein"), min(found())
    channel = recommender.conversation(one).channel
    assert found("--allow", one) == {one} and one not in found("--exclude", one)
    assert {recommender.conversation(each).channel for each in found("--channel", channel)} == {channel}
    assert not found("--channel", "no such channel")


@pytest.mark.parametrize("journal", ["DELETE", "WAL"])
@pytest.mark.parametrize("address", ["site.db", "sqlite:///site.db", "missing.db", "sqlite:///missing.db"])
def test_a_database_that_is_no_store_is_left_as_it_was(command, folder, journal, address):
    def files():
        return {path: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}

    with closing(sqlite3.connect("site.db")) as database:
        database.executescript(f"PRAGMA journal_mode={journal}; CREATE TABLE users (name)")
    before = files()
    for name, *arguments in (
        ["topics"],
        ["remove", "--post", "p1"],
        ["removals"],
        ["fit", "-o", "new.chimein"],
    ):
        status, _, err = command(name, address, *arguments)
        assert status == 1 and err.count("error: ") == 1, err
    assert command("fit", "export.parquet", "-o", "site.db").status == 1
    assert files() == before


def test_no_password_is_printed(command, postgres, folder):
    empty = postgres.new_database()
    addresses = [f"{empty}&password=hunter2", empty.replace("@", ":hunter2@")]
    for start in "postgresql://ada:hunter2", "postgresql://ada:a@hunter2", "postgre://ada:hunter2":
        addresses.append(f"{start}@/forum?host={folder}")
    for address in addresses:
        for arguments in (
            ["recommend", address, "ada"],
            ["remove", address, "--post", "p1"],
            ["import", address, "-o", "export.parquet"],
            ["fit", "export.parquet", "-o", "new.chimein", "--removals", address],
            ["import", "export.parquet", "--follows", address],
        ):
            status, out, err = command(*arguments)
            assert status == 1 and "hunter2" not in out + err, err


@pytest.mark.parametrize("model", ["file", "sqlite"], indirect=True)
def test_a_private_file_stays_private(run, model):
    Path(model).chmod(0o600)
    run("remove", model, "--member", "ada")
    if model == "forum.chimein":
        run("fit", "export.parquet", "-o", model)
    assert {path.stat().st_mode & 0o777 for path in Path().glob(f"{model}*")} == {0o600}


@pytest.mark.parametrize(
    "path", ["forum.chimein", *sorted(STORED.glob("1-*.chimein"))], ids=lambda p: Path(p).name
)
def test_a_model_is_never_read_as_an_export(path):
    Path("export").mkdir()
    for copy in "export/copy.chimein", "copy.zip":
        with pytest.raises(InputError, match="is a model, not posts"):
            chimein.read(shutil.copy(path, copy))
    chimein.read("export.parquet").posts.head(5).drop("links").write_csv("export/posts.csv")
    assert len(chimein.read("export")) == 5
