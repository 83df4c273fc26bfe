"""The rules of events in plain Python, with no care for speed. Times are whole microseconds."""

import numpy as np

from chimein.index import SHOWN

NEVER = -(2**62)
PLACE = ("conversation_id", "parent_id", "created_at", "closed")
CONTENT = ("text", "title", "links", "accepted", "hidden")


class Reference:
    def __init__(self):
        self.posts, self.follows, self.ended, self.reopened = {}, {}, {}, set()
        self.removed = {
            kind: set() for kind in ("delete", "hide", "close", "dismiss", "mute", "block", "forget")
        }

    def clashes(self, copy):
        known = self.posts.get(copy["post_id"])
        if not known or copy["post_id"] in self.removed["delete"] or copy.get("hidden"):
            return False
        authors = {self.value(known, "author"), copy.get("author")} - {None} - self.removed["forget"]
        return len(authors) > 1

    def post(self, copy):
        name, version = copy["post_id"], copy.get("edited_at") or NEVER
        forgotten, mark = copy.get("author") in self.removed["forget"], copy.get("hidden")
        if name in self.posts and (
            self.posts[name]["gone"] == "for good" or (name in self.removed["delete"] and not mark)
        ):
            return
        if forgotten and self.value(self.posts.get(name, {}), "author"):
            return
        post = self.posts.setdefault(name, {"gone": "unseen", "mark": None})
        bare = forgotten or mark or name in self.removed["delete"]
        if forgotten:
            post.clear()
            post.update(gone="for good", mark=None)
        for field in PLACE if forgotten or mark else (*PLACE, "author", *CONTENT):
            newer = not bare and version >= post.get(field, (0, NEVER))[1]
            if copy.get(field) is not None and (field not in post or newer):
                post[field] = copy[field], NEVER if bare else version
        outdated = copy.get("edited_at") and post.get("hidden", (0, NEVER))[1] > version
        restores = mark is False and copy.get("text") is not None and not bare
        if mark and not forgotten and not outdated:
            post["mark"] = max(version, post["mark"] or NEVER)
        elif post["mark"] and restores and version >= post["mark"]:
            post["mark"] = None
        if not forgotten and not bare and not post["mark"]:
            post["gone"] = None
        elif post["mark"] or post["gone"]:
            self.erase(post, "for good" if forgotten else "for now")

    def erase(self, post, how):
        for field in (*CONTENT, *(["author"] if how == "for good" else [])):
            post.pop(field, None)
        post.update(
            {field: (post[field][0], NEVER) for field in (*PLACE, "author") if field in post}, gone=how
        )

    def value(self, post, field):
        return post.get(field, (None,))[0]

    def parent(self, name):
        """The id that a post answers. A cycle is cut at its oldest post."""
        chain = [name]
        while (above := self.value(self.posts[chain[-1]], "parent_id")) in self.posts and above not in chain:
            chain.append(above)
        if above == name and name == min(
            chain, key=lambda one: (self.stated(one), list(self.posts).index(one))
        ):
            return None
        return self.value(self.posts[name], "parent_id")

    def stated(self, name):
        return self.value(self.posts[name], "created_at") or NEVER

    def key(self, name):
        """Its time and its order of arrival. A reply comes after its parent."""
        own = self.stated(name), list(self.posts).index(name)
        above = self.key(self.parent(name)) if self.parent(name) in self.posts else own
        return (above[0] + 1, own[1]) if own < above else own

    def conversation(self, name):
        named, parent = self.value(self.posts[name], "conversation_id"), self.parent(name)
        hidden = self.removed["hide"]
        pinned = (
            named or (name in hidden and name) or self.value(self.posts[name], "parent_id") or name
        ) in hidden
        unnamed = named in (None, parent, self.value(self.posts.get(parent, {}), "conversation_id"))
        if parent in self.posts and unnamed and not pinned:
            return self.conversation(parent)
        return named or (name not in hidden and parent) or name

    def threads(self, everything=False):
        """Each conversation's post ids, oldest first: those that are held, or else all that have a time."""
        threads = {}
        for name in sorted(self.posts, key=self.key):
            held = (
                not self.posts[name]["gone"]
                and name not in self.removed["delete"]
                and self.stated(name) != NEVER
            )
            if held or (everything and self.key(name)[0] != NEVER):
                threads.setdefault(self.conversation(name), []).append(name)
        return threads

    def closed_by_site(self, conversation):
        if conversation not in self.threads() or conversation in self.removed["hide"]:
            return False
        held, every = self.threads()[conversation], self.threads(everything=True)[conversation]
        last = [name for name in every if name not in held and self.key(name)[0] >= self.key(held[-1])[0]][
            -1:
        ]
        return any(self.value(self.posts[name], "closed") for name in (held[0], held[-1], every[0], *last))

    def is_closed(self, conversation):
        by_site = self.closed_by_site(conversation) and conversation not in self.reopened
        return by_site or conversation in self.removed["close"]

    def mutes(self, user, author):
        return (user, author) in self.removed["mute"] | self.removed["block"] | {
            pair[::-1] for pair in self.removed["block"]
        }

    def authors(self, conversation, everything=False):
        return [self.value(self.posts[name], "author") for name in self.threads(everything)[conversation]]

    def is_kept_from(self, user, conversation):
        starters = self.authors(conversation)[0], self.authors(conversation, everything=True)[0]
        return (user, conversation) in self.removed["dismiss"] or any(
            self.mutes(user, one) for one in starters
        )

    def listed(self):
        return {
            name for name in self.threads() if name not in self.removed["hide"] and not self.is_closed(name)
        }

    def feed(self, user):
        return {
            name
            for name in self.listed()
            if not self.is_kept_from(user, name)
            and [author for author in self.authors(name) if not self.mutes(user, author)][-1] != user
        }

    def links(self):
        """By conversation, oldest first: the shown posts of others that link to it, and its solutions."""
        shown = {c: names for c, names in self.threads().items() if c not in self.removed["hide"]}
        linking, solutions = {}, {}
        for name in sorted((name for names in shown.values() for name in names), key=self.key):
            for linked in set(self.value(self.posts[name], "links") or ()) - {self.conversation(name)}:
                linking.setdefault(linked, []).append(name)
            if self.value(self.posts[name], "accepted"):
                solutions.setdefault(self.conversation(name), []).append(name)
        return linking, solutions


def links_in_index(index):
    """What an index has in place of `Reference.links`. Its rows and its view must say the same."""
    view = index.links_view
    assert len(index.row_links) == len(index.rows)
    assert view.by_link is index.by_link.view and view.by_solution is index.by_solution.view
    for row in np.flatnonzero(index.posts["status"] != SHOWN):
        assert not len(index.row_links[row])
    by_row = [
        (linked, row)
        for row in index.shown.tolist()
        for linked in view.links[view.link_offsets[row] : view.link_offsets[row + 1]].tolist()
    ]
    keys = index.by_link.keys()
    assert sorted(by_row) == sorted((key, row) for key in keys for row in index.by_link[key].tolist())
    return tuple(
        {
            index.conversations[key]: [index.post(row).post_id for row in lines[key].tolist()]
            for key in lines.keys()  # noqa: SIM118
        }
        for lines in (index.by_link, index.by_solution)
    )
