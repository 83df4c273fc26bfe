"""The headerless layout of Zeng et al.'s code.

Tabs separate conversation, post, parent or "null", text, tokens and author, then optionally seconds since
1970, up-votes and down-votes.
"""

import re
from typing import Any

from chimein.events.schema import Post
from chimein.readers.base import ExportReader
from chimein.readers.streams import Input

# No header has "null" for its third name, or a digit in its second.
_FIRST_LINE = re.compile(r"[^\t]+\t(?:[^\t]+\tnull|(?=[^\t]*\d)[^\t]+\t[^\t]+)(?:\t[^\t]*){3}(?:$|\t\d)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class Zeng(ExportReader):
    name = "zeng"

    _untimed = 0

    def recognises(self, file: Input) -> bool:
        return bool(_FIRST_LINE.match(file.head.strip().partition("\n")[0].replace('"', "")))

    def scan(self, file: Input) -> None:
        timed = None
        for self.tally.at, line in enumerate(file.split(file.text(), "\n"), 1):
            cells = _cells(line)
            if not any(cells):
                continue
            if len(cells) == 2:
                self.tally.skip("lists of who joined later")
            elif len(cells) < 6:
                self.tally.bad(f"it has {len(cells)} cells, and this layout has at least 6")
            else:
                conversation, post, parent, text, _, author, seconds, likes, *_ = *cells, "", ""
                timed = bool(seconds) if timed is None else timed
                self._untimed += not timed
                time: Any = seconds if timed else self._untimed
                parent_id = None if parent == "null" else parent
                copy = Post(post, conversation_id=conversation, parent_id=parent_id, author=author)
                count: Any = likes or None
                copy.created_at, copy.text, copy.likes = time, text, count
                self.add(copy)
        if timed is False:
            self.tally.note(f"{file.name} has no times: the order of its lines stands in, one second apart")


def _cells(line: str) -> list[str]:
    """The layout has no quoting, but a spreadsheet that saves it adds some."""
    cells = line.split("\t")
    if line.startswith('"') or '""' in line:
        cells = [
            found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells
        ]
    return [cell.strip() for cell in cells]
