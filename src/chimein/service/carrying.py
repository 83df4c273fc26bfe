"""Carrying a model file's removals into a store that was started from it."""

from chimein.events.removals import Removal, Removals, digest
from chimein.service.events import Event, action
from chimein.service.replica import Replica, submit
from chimein.service.store import Store


def carry_over(removals: Removals, store: Store) -> int:
    """Store those of `removals` that are new since the last time, and say how many that was."""
    listed = {digest(repr(tuple(removal))): removal for removal in removals}
    seen = store.imported()
    if new := [removal for code, removal in listed.items() if code not in seen]:
        known = set(Replica.current(store).recommender.editor.removals(outline=False))
        new = [removal for removal in new if removal not in known]
        submit(store, [_event(removal, removals) for removal in new])
    store.set_imported(listed)
    return len(new)


def _event(removal: Removal, removals: Removals) -> Event:
    kind, user, target = removal
    if kind == "forget":
        return Event(kind, {"digest": target})
    event = action(kind, [target] if user is None else [user, target])
    if kind == "unfollow":
        event.fields["at"] = removals.unfollowed[user or "", target][0] / 1e6
    return event
