"""Stack Exchange's dumps: Posts.xml, Comments.xml and, for names, Users.xml."""

import re
from typing import Any
from xml.etree import ElementTree

import polars as pl

from chimein.errors import require
from chimein.events.parsing.columns import UnrecognisedError
from chimein.events.parsing.markup import text_of
from chimein.events.parsing.privacy import DELETED
from chimein.events.schema import Post
from chimein.readers.base import ExportReader, looked_up
from chimein.readers.state import ReadState
from chimein.readers.streams import Input
from chimein.readers.tally import NOT_POSTS

Row = dict[str, Any]

_QUESTION, _ANSWER = "1", "2"
_ROOT = re.compile(r"<(\w+)[^<>]*>\s*(?:<row\b|</\1>)")
# XML forbids control characters, even as references, and the dumps have some.
_ILLEGAL = re.compile(
    rb"&#(?:x0*(?:[0-8bcef]|1[0-9a-f]|fff[ef])|0*(?:[0-8]|1[124-9]|2\d|3[01]));", re.IGNORECASE
)
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r"))


class StackExchange(ExportReader):
    """Posts and comments are numbered apart, so a comment's id gets a "c" before it."""

    name = "stackexchange"

    def __init__(self, state: ReadState) -> None:
        super().__init__(state)
        self._names: dict[str, str] = {}
        self._question_of: dict[str, str] = {}

    def recognises(self, file: Input) -> bool:
        return file.head.lstrip().startswith("<") and bool(_ROOT.search(file.head))

    def scan(self, file: Input) -> None:
        root = _ROOT.search(file.head)
        table = root[1].lower() if root else ""
        take = {"posts": self._take_post, "comments": self._take_comment, "users": self._take_user}.get(table)
        if take is None:
            raise UnrecognisedError(
                f"{file.name} is not Stack Exchange's Posts.xml, Comments.xml or Users.xml"
            )
        # Each row is parsed alone: a bad one spoils no other, and no entity can be declared.
        pieces = file.split(file.utf8(), b"<row")
        piece = next(pieces)
        self.tally.at = 1 + piece.count(b"\n")
        for piece in pieces:
            tag = piece[: piece.rfind(b'"') + 1 or piece.rfind(b"'") + 1]
            try:
                take(
                    ElementTree.fromstring(
                        b"<row%b/>" % _ILLEGAL.sub(b"", tag.translate(None, _CONTROLS))
                    ).attrib
                )
            except ElementTree.ParseError:
                self.tally.bad("the row is not valid XML in UTF-8: check it, or give --encoding")
            except KeyError as error:
                self.tally.bad(f"the attribute {error} is missing")
            self.tally.at += piece.count(b"\n")
        require(f"</{table}>".encode() in piece.lower(), f"{file.name} is truncated: it has no </{table}>")

    def _take_post(self, row: Row) -> None:
        if row["PostTypeId"] not in (_QUESTION, _ANSWER):
            self.marks.add(NOT_POSTS, "conversation_id", row["Id"])
            return self.tally.skip(NOT_POSTS)
        parent = row["ParentId"] if row["PostTypeId"] == _ANSWER else None
        if parent:
            self._question_of[row["Id"]] = parent
        post = Post(row["Id"], conversation_id=parent or row["Id"], parent_id=parent)
        if row.get("DeletionDate"):  # Its comments and answers go with it.
            self.marks.add(DELETED, "parent_id" if parent else "conversation_id", row["Id"])
            return self._withdraw(post, row)
        if row.get("ClosedDate"):
            self.state.closed.add(row["Id"])
        post.author, post.created_at = row.get("OwnerUserId"), row["CreationDate"] + "Z"
        post.text, post.title, post.likes = text_of(row.get("Body", "")), row.get("Title"), row.get("Score")
        post.edited_at = row["LastEditDate"] + "Z" if row.get("LastEditDate") else None
        return self.add(post)

    def _take_comment(self, row: Row) -> None:
        if row.get("DeletionDate"):
            about = row.get("PostId")
            return self._withdraw(Post("c" + row["Id"], conversation_id=about, parent_id=about), row)
        return self.add(
            Post(
                "c" + row["Id"],
                conversation_id=row["PostId"],
                parent_id=row["PostId"],
                author=row.get("UserId"),
                created_at=row["CreationDate"] + "Z",
                text=row.get("Text"),
                likes=row.get("Score"),
            )
        )

    def _withdraw(self, post: Post, row: Row) -> None:
        post.created_at = row["CreationDate"] + "Z" if row.get("CreationDate") else None
        self.withdraw(DELETED, post)

    def _take_user(self, row: Row) -> None:
        self._names[row["Id"]] = row.get("DisplayName", "").replace(" ", "")  # As mentions spell it.

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        return posts.with_columns(
            conversation_id=pl.coalesce(looked_up("conversation_id", self._question_of), "conversation_id"),
            author_name=looked_up("author", self._names),
            bot=pl.col("author") == "-1",
        )
