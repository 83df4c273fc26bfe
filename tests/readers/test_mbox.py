import base64
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein import read
from chimein.readers import BadRecordsWarning
from chimein.readers.mailtext import own_words


def mail(id, body="Hello", sender="Ada <ada@example.org>", **headers):
    headers = {
        "From": sender,
        "Date": "Mon, 4 Mar 2024 10:00:00 -0000",
        "Message_ID": f"<{id}@example.org>",
    } | headers
    lines = "".join(f"{name.replace('_', '-')}: {value}\n" for name, value in headers.items() if value)
    return f"From list@example.org  Tue Mar  5 00:00:00 2024\n{lines}\n{body}\n\n"


def test_threads_senders_and_no_addresses(save):
    community = read(
        save(
            mail(
                1,
                "Café\nFrom here on\n>From there",
                "ada at example.org (Ada King)",
                Subject="[tea] =?utf-8?q?Th=C3=A9?=",
            )
            + mail(
                2,
                "b",
                "ada at other.example (ada at other.example)",
                In_Reply_To="<1@example.org>",
                Subject="Re: x",
            )
            + mail(3, "c", '"King, Ada" <ADA@example.org>', References="<2@example.org>")
            + mail(
                4,
                "d",
                "Bo via Tea <list@example.org>",
                Reply_To="bo@example.org",
                References="<1@example.org>\n <9@x>",
            )
            + mail(
                5,
                "e",
                "Cy via Tea <list@example.org>",
                Reply_To="list@example.org",
                Auto_Submitted="auto-replied",
            )
            + mail(6, "f", "bo@example.org", Message_ID=None, Date="yesterday")
        )
    )
    posts = community.posts
    assert community.conversation_of.tolist() == [0, 0, 0, 0, 1, 2]
    assert community.author_of.tolist() == [0, 1, 0, 2, 3, 2]
    assert posts["author_name"].to_list() == ["Ada King", None, "King, Ada", "Bo", "Cy", None]
    assert posts.select("title", "text").rows()[:2] == [
        ("Thé", "Café\nFrom here on\nFrom there"),
        (None, "b"),
    ]
    assert posts["bot"].arg_true().to_list() == [4]
    assert posts["created_at"][-1] == datetime(2024, 3, 5, tzinfo=UTC)
    assert "example" not in posts.write_json()


def test_mime(save):
    encoded = base64.b64encode("Grüße".encode("latin-1")).decode()
    parts = (
        "--b\nContent-Type: text/html\n\n<p>rich</p>\n"
        f"--b\nContent-Type: text/plain; charset=iso-8859-1\nContent-Transfer-Encoding: base64\n\n"
        f"{encoded}\n--b--"
    )
    archive = (
        mail(1, parts, Content_Type='multipart/alternative; boundary="b"')
        + mail(2, '<p>only</p><div class="gmail_quote">old</div>', Content_Type="text/html")
        + mail(3, "plain", Content_Type="text/plain; charset=unheard-of")
    )
    assert read(save(archive.replace("\n", "\r\n"))).posts["text"].to_list() == ["Grüße", "only", "plain"]
    old = save(mail(1, "Grüße").encode("cp1252"))
    assert any("--encoding" in note for note in read(old).notes)
    assert read(old, encoding="cp1252").posts["text"][0] == "Grüße"


def test_private_mail_stays_out(save):
    listed = {"List_Id": "Tea <tea.example.org>"}
    path = save(mail(1, **listed) + mail(2, "off-list") + mail(3, "secret", X_No_Archive="Yes", **listed))
    assert read(path).posts.select("channel", "text").rows() == [("tea.example.org", "Hello")]
    assert len(read(path, include=["off-list"])) == 2


def test_an_undated_mail_is_located(save):
    with pytest.warns(BadRecordsWarning, match="message 2"):
        assert len(read(save(mail(1) + mail(2, Date="never").replace("Mar  5", "Xxx  5")))) == 1


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("On Mon, 4 Mar 2024, Ada <a@example.org>\nwrote:\n> One?\n\nYes.\n\n> Two?\nNo.", "Yes.\nNo."),
        ("Ja.\n\nAm 04.03.2024 um 10:00 schrieb Ada:\n\n> Eins?", "Ja."),
        ("Try this:\n> a line", "Try this:"),
        ("It broke in 2023.\nOn 4 March 2024, Ada wrote:\n> When?", "It broke in 2023."),
        ("Thanks\n-- \nAda\n555 0100", "Thanks"),
        ("Yes\n\nFrom: Ada\nSent: Monday\n\nolder", "Yes"),
        ("Yes\n" + "_" * 47 + "\nTea mailing list\ntea at example.org", "Yes"),
        ("Yes\n-------------- next part --------------\nAn HTML attachment was scrubbed...\nURL: <x>", "Yes"),
    ],
)
def test_only_the_senders_words_remain(body, kept):
    assert own_words(body) == kept


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(
        st.lists(st.sampled_from(["From me", "From 9:00 on", "", "word"]), max_size=5), min_size=1, max_size=4
    )
)
def test_no_body_makes_a_phantom_message(tmp_path_factory, bodies):
    path = tmp_path_factory.getbasetemp() / "phantom.mbox"
    path.write_text("".join(mail(number, "\n".join(lines)) for number, lines in enumerate(bodies)))
    assert [text.split() for text in read(path).posts["text"]] == [
        " ".join(lines).split() for lines in bodies
    ]
