"""A pretrained encoder, from a folder and from a mock of the hub on loopback."""

import json
import os
import shutil
import subprocess
import sys
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import pytest

import chimein
from chimein import ChimeinError, Recommender, parallel
from chimein.errors import MissingDependencyError
from chimein.recommender.queries import query_at
from chimein.recommender.signals import describe
from chimein.vectors import UNIT, PretrainedEncoder, pretrained
from tests.planted import Forum, ids, planted, subject_of
from tests.vectors.encoders import VOCABULARY, write_encoder


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    """In this process, a folder is never sought on the hub."""
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *asked: pytest.fail(f"asked for {asked}"))


@pytest.fixture
def folder(tmp_path):
    write_encoder(tmp_path / "tiny")
    return tmp_path / "tiny"


@pytest.fixture(scope="module")
def community():
    return planted().subset(np.arange(len(planted())) < 200)


@pytest.fixture
def encoded(monkeypatch):
    """The texts that have gone through a graph."""
    texts, run = [], PretrainedEncoder._run
    monkeypatch.setattr(PretrainedEncoder, "_run", lambda self, text: texts.append(text) or run(self, text))
    return texts


@pytest.fixture
def forum(folder, community, encoded):
    return Forum(Recommender(topics=2, encoder=folder).fit(community), community.seconds[-1])


def assert_points_as(found, expected):
    unit = np.pad(UNIT * expected / np.linalg.norm(expected), (0, len(found) - len(expected)))
    np.testing.assert_allclose(found, unit, atol=0.501)


@pytest.mark.parametrize(
    ("options", "pooling", "pool"),
    [
        ({}, None, np.mean),
        ({"graph": "onnx/model_quantized.onnx", "inputs": ["input_ids"], "width": 200}, False, np.mean),
        ({}, True, lambda rows, axis: rows[0]),
        ({"pooled": True}, None, np.max),
    ],
)
def test_a_vector_is_the_pooled_output_of_the_graph(tmp_path, options, pooling, pool):
    table = write_encoder(tmp_path, **options)
    if pooling is not None:
        (tmp_path / "1_Pooling").mkdir()
        (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": pooling}))
    texts = {
        "Comet zorblat RYE": ["comet", "[UNK]", "rye"],
        "": [],
        "Hello all,\ncomet\n```\nanchor mast\n```\n> keel": ["comet"],
        "rye " * pretrained.TOKENS + "comet " * 99: ["rye"] * (pretrained.TOKENS - 1),
    }
    with parallel.threads(2):
        vectors = PretrainedEncoder.named(str(tmp_path)).encode(list(texts))
    for vector, words in zip(vectors, texts.values(), strict=True):
        assert_points_as(vector, pool(table[[VOCABULARY[word] for word in ["[CLS]", *words]]], axis=0))


@pytest.mark.filterwarnings("error")
def test_a_text_with_no_tokens_has_no_vector(tmp_path):
    table = write_encoder(tmp_path, first_token=False)
    nothing, comet = PretrainedEncoder.named(str(tmp_path)).encode(["", "comet"])
    assert not nothing.any()
    assert_points_as(comet, table[VOCABULARY["comet"]])


@pytest.mark.parametrize(("word", "subject"), [("spyglass", "stars"), ("brioche", "bread")])
def test_it_knows_words_that_the_community_has_never_used(forum, word, subject):
    assert {subject_of(name) for name in ids(forum.recommender.similar(text=word, k=3))} == {subject}


def test_it_counts_toward_a_members_interest(forum):
    forum.say("own", "new", "spyglass")
    names = [
        forum.say(subject, f"{subject}-fan0", text)
        for subject, text in [("stars", "comet"), ("bread", "rye")]
    ]
    snapshot = forum.recommender.editor.snapshot
    index = snapshot.index
    query, found = query_at(index, index.members.find("new")), index.conversations.find_all(names)
    stars, bread = describe(snapshot.view, query, np.array([0, 2]), found).rows["encoder_lift"]
    assert stars > 0 > bread


def test_a_draft_with_half_a_character_is_answered(forum):
    assert subject_of(forum.recommender.similar(text="comet \ud83d")[0].conversation_id) == "stars"


def test_fit_save_load_and_refit_encode_each_opening_once(forum, community, encoded, tmp_path):
    openings = community.posts.drop_nulls("title")  # The first text only measures the encoder's width.
    assert sorted(encoded[1:]) == sorted(openings["title"] + "\n" + openings["text"])
    encoded.clear()
    forum.say("new", "ada", "A comet"), forum.say("reply", "bo", "A nebula", parent_id="new")
    expected = forum.recommender.similar("new")
    for _ in range(2):
        forum.recommender.save(tmp_path / "forum.chimein")
        forum.recommender = chimein.load(tmp_path / "forum.chimein")
        assert forum.recommender.similar("new") == expected
        forum.recommender.observe({"post_id": "new", "likes": 3})
    forum.recommender.refit().digest(fill=True)
    assert encoded == ["A comet"]


def test_drafts_are_not_kept(forum):
    known = forum.recommender.editor.snapshot.fitted.pretrained._known
    size = len(known)
    forum.recommender.similar(text="A draft on a comet")
    assert len(known) == size


@pytest.mark.parametrize("change", [{"text": "rye dough"}, {"deleted": True}, {"likes": 1}, None])
def test_every_opening_has_the_vector_of_its_present_text(forum, folder, change):
    (
        forum.say("empty", "cy", ""),
        forum.say("new", "ada", "A comet"),
        forum.say("r", "bo", "keel", parent_id="new"),
    )
    forum.recommender = Recommender.from_contents(forum.recommender.to_contents())
    forum.recommender.observe({"post_id": "new"} | change) if change else forum.recommender.forget("ada")
    copy = Recommender.from_contents(forum.recommender.to_contents())
    for recommender in forum.recommender, copy:
        openings = recommender.editor.snapshot.openings
        slots = openings.slots.array[openings.slots.array >= 0]
        texts = [openings.index.wording(row) for row in openings.rows.array[slots]]
        expected = PretrainedEncoder.named(str(folder)).encode(texts)
        np.testing.assert_array_equal(openings.sentences.array[slots], expected)


def test_fit_takes_a_relative_folder_and_the_model_works_from_elsewhere(
    command, folder, community, monkeypatch
):
    monkeypatch.chdir(folder.parent)
    community.save("posts.parquet")
    assert command("fit", "posts.parquet", "-o", "forum.chimein", "--encoder", "tiny").status == 0
    monkeypatch.chdir(folder)
    found = json.loads(command("similar", "../forum.chimein", "--text", "brioche", "-k", 3, "--json").out)
    assert [subject_of(row["conversation_id"]) for row in found] == ["bread"] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("model.onnx", None, "has no model.onnx"),
        ("tokenizer.json", "{", "cannot be opened"),
        ("model.onnx", "no graph", "cannot be opened"),
        ("1_Pooling/config.json", "{", "cannot be opened"),
    ],
)
def test_a_broken_folder_is_named(folder, community, name, content, message):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(content) if content else (folder / name).unlink()
    with pytest.raises(ChimeinError, match=message):
        Recommender(encoder=folder).fit(community)


def test_a_graph_that_is_no_sentence_encoder_is_named(tmp_path):
    write_encoder(tmp_path, inputs=["pixel_values"])
    with pytest.raises(ChimeinError, match="pixel_values"):
        PretrainedEncoder.named(str(tmp_path))


@pytest.mark.parametrize("module", ["onnxruntime", "tokenizers", "huggingface_hub"])
def test_a_missing_extra_is_named(community, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingDependencyError, match=rf"{module} is not installed.*\[encoder\]"):
        Recommender(encoder="acme/tiny").fit(community)


@pytest.fixture
def moved(forum, folder, tmp_path):
    """The forum, saved and opened again after its encoder's folder has gone."""
    forum.recommender.save(tmp_path / "forum.chimein")
    folder.rename(tmp_path / "elsewhere")
    return Forum(chimein.load(tmp_path / "forum.chimein"), forum.now)


def test_with_its_folder_moved_a_model_answers_all_but_new_text(forum, moved, folder, tmp_path):
    for one in forum, moved:
        one.say("reply", "ada", "A nebula", parent_id="stars-6")
    assert moved.recommender.similar("stars-6") == forum.recommender.similar("stars-6")
    assert moved.recommender.digest().equals(forum.recommender.digest())
    with pytest.raises(ChimeinError, match="tiny is no folder"):
        moved.recommender.similar(text="comet")
    (tmp_path / "elsewhere").rename(folder)
    assert moved.recommender.similar(text="comet") == forum.recommender.similar(text="comet")


def test_with_its_folder_moved_posts_and_removals_still_count(moved):
    with pytest.warns(UserWarning, match="without the pretrained encoder"):
        moved.say("new", "ada", "A comet")
    assert "new" in moved.recommender.latest(1000)
    moved.recommender.hide("stars-6")
    assert "stars-6" not in moved.recommender.latest(1000)


def test_another_encoder_in_its_place_is_refused(moved, folder):
    write_encoder(folder, width=200)
    with pytest.raises(ChimeinError, match="not the encoder that this model was fitted with"):
        moved.recommender.similar(text="comet")


class Hub(BaseHTTPRequestHandler):
    """Serves `server.root/OWNER/NAME/FILE` as /OWNER/NAME/resolve/REVISION/FILE."""

    def do_HEAD(self):
        repository, _, rest = self.path.lstrip("/").partition("/resolve/")
        folder = self.server.root / repository
        file = folder / rest.partition("/")[2]
        body = file.read_bytes() if file.is_file() else b""
        self.send_response(200 if body else 404)
        if not body:
            self.send_header("X-Error-Code", "EntryNotFound" if folder.is_dir() else "RepoNotFound")
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", f'"{sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    write_encoder(tmp_path / "hub/acme/tiny", graph="onnx/model.onnx")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root = tmp_path / "hub"
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run_with(hub, *arguments, **settings):
    """The hub's library reads its address on import, so it takes a process of its own."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    own = {
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "HF_HOME": str(hub.root.parent / "cache"),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_XET": "1",
        "no_proxy": "127.0.0.1",
    }
    return subprocess.run(
        [sys.executable, "-c", *arguments],
        env=inherited | own | settings,
        cwd=hub.root.parent,
        capture_output=True,
        text=True,
    )


def test_an_encoder_comes_from_the_hub_by_name_and_then_from_its_cache(hub, forum, community, tmp_path):
    community.save(tmp_path / "posts.parquet")
    program = "from chimein.cli import main; main()"
    fit = "fit posts.parquet -o forum.chimein --topics 2 --encoder acme/tiny"
    assert (done := run_with(hub, program, *fit.split())).returncode == 0, done.stderr
    shutil.rmtree(hub.root)
    done = run_with(
        hub, program, "similar", "forum.chimein", "--text", "spyglass", "--json", HF_HUB_OFFLINE="1"
    )
    assert [row["conversation_id"] for row in json.loads(done.stdout)] == ids(
        forum.recommender.similar(text="spyglass")
    )


NAMING = """
import sys
from chimein import ChimeinError
from chimein.vectors import PretrainedEncoder

for name in sys.argv[1:]:
    try:
        PretrainedEncoder.named(name)
    except ChimeinError as error:
        print(error)
"""


def test_a_wrong_name_gets_one_line(hub):
    write_encoder(hub.root / "acme/torch", graph="model.bin")
    (hub.root / "acme/empty").mkdir()
    messages = {
        "acme/tinny": "neither a folder nor a model on the hub",
        "no such/name!": "neither a folder nor a model on the hub",
        "": "neither a folder nor a model on the hub",
        "./no/folder": "folder",
        "acme/torch": "has no model.onnx",
        "acme/empty": "has no tokenizer.json",
    }
    done = run_with(hub, NAMING, *messages)
    assert done.returncode == 0, done.stderr
    for line, (name, message) in zip(done.stdout.splitlines(), messages.items(), strict=True):
        assert name in line and message in line
    assert "hub cannot be reached" in run_with(hub, NAMING, "acme/tiny", HF_HUB_OFFLINE="1").stdout
