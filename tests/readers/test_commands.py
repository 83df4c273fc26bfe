import csv
import json
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from chimein import read
from chimein.cli import main
from chimein.cli.output import show
from chimein.writing import write_table

TEXTS = ["=SUM(A1)", "@bo hi", "'=quoted", "+1", "[bold]x[/]\x1b[31m\u202e\x9b", "it's"]
POSTS = [
    {"post_id": str(-number), "author": "@bo", "created_at": 1.7e9 + number + 0.25, "text": text, "likes": -1}
    for number, text in enumerate(TEXTS)
]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["chimein", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("extension", ["parquet", "csv", "tsv", "jsonl", "json"])
def test_an_import_reads_back_the_same(run, save, tmp_path, extension):
    output = tmp_path / f"clean.{extension}"
    code, printed, said = run(
        "import", save([*POSTS, POSTS[0] | {"post_id": "x", "hidden": True}]), "-o", output, "--json"
    )
    assert (code, json.loads(printed)[0]["posts"]) == (0, len(POSTS))
    assert "Left out 1 record: hidden" in said
    assert_frame_equal(read(output).posts, read(POSTS).posts)


def test_parquet_keeps_follows_and_the_simulated_label(tmp_path):
    community = replace(read(POSTS, [{"follower": "@bo", "followee": "ada"}]), simulated=True)
    community.save(tmp_path / "forum.parquet")
    for again in (read(tmp_path / "forum.parquet"), read(tmp_path)):
        assert_frame_equal(again.follows, community.follows)
        assert (again.simulated, again.notes) == (True, ())


def test_csv_cells_cannot_run_as_formulas(tmp_path):
    table = pl.DataFrame({"text": [*TEXTS, " =1", "\t=1"]}).with_columns(
        reasons=pl.concat_list("text", "text")
    )
    write_table(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert len(cells) == 18
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_text_on_a_terminal_stays_text(capsys):
    table = pl.DataFrame({"text": TEXTS})
    show(table, title=TEXTS[4])
    assert capsys.readouterr().out.count("[bold]x[/]") == 2
    show(table)
    show(table, as_json=True)
    printed = capsys.readouterr().out
    assert not set(printed) & set("\x1b\u202e\x9b")
    assert json.loads(printed.splitlines()[-1]) == table.to_dicts()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: No such file"),
        (["posts.csv", "--column", "author"], "OURS=YOURS"),
        (["posts.csv", "--column", "login=author"], "'login' is not one of ours"),
        (["posts.csv", "--timezone", "Mars"], "--timezone takes"),
        (["posts.csv", "--encoding", "hex"], "--encoding takes"),
        (["posts.csv", "-o", "out.txt"], ".parquet"),
        (["posts.csv", "-o", "no/out.csv"], "no folder"),
        (["posts.csv", "-o", "posts.csv"], "among the files to read"),
        (["posts.csv"], "posts.csv, line 2: created_at"),
    ],
)
def test_an_error_is_one_line(run, save, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    save("id,user,date,text\n1,ada,soon\x1b[2J,hi\n", "posts.csv")
    code, printed, said = run("import", *arguments)
    assert (code, printed) == (1, "")
    (line,) = [line for line in said.splitlines() if line != "Reading posts..."]
    assert line.startswith("error: ")
    assert message in line
    assert "\x1b" not in line


def test_help_imports_nothing_heavy():
    script = "import sys, chimein.cli; print({'polars', 'numpy', 'numba'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_pipes(save):
    command = [sys.executable, "-c", "from chimein.cli import main; main()", "import", "/dev/stdin", "--json"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        process.stdin.write(save(POSTS).read_bytes())
        process.stdin.close()
        assert process.stderr.read() == b"Reading posts...\n"


@pytest.mark.parametrize("command", ["import", "fit"])
def test_commands_stop_at_an_export_of_marks_alone(run, save, tmp_path, command):
    code, _, error = run(command, save("id,deleted\n1,true\n"), "-o", tmp_path / "out.parquet")
    assert code != 0
    assert "no posts to read: Left out 1 record: deleted" in " ".join(error.split())
