import numpy as np
import polars as pl
import pytest

import chimein

CLANS = {
    "sail": "keel jib mast rudder harbour tide anchor spinnaker",
    "bake": "dough yeast crust oven flour loaf knead sourdough",
    "ride": "pedal saddle chain gravel sprocket helmet climb peloton",
    "grow": "compost seedling mulch tomato trowel orchard prune greenhouse",
}
SMALL_TALK = "weather weekend coffee morning photo holiday dinner traffic music movie"


def records(posts):
    """From (author, text) or (author, text, other columns); post `i` has the id "p<i>"."""
    return [
        {"post_id": f"p{i}", "author": author, "created_at": 1.7e9 + 3600 * i, "text": text} | dict(*more)
        for i, (author, text, *more) in enumerate(posts)
    ]


@pytest.fixture(scope="session")
def build():
    def build(posts, follows=()):
        table = pl.DataFrame(list(follows), ["follower", "followee"], orient="row") if follows else None
        return chimein.read(pl.DataFrame(records(posts), infer_schema_length=None), follows=table)

    return build


@pytest.fixture(scope="session")
def clans(build):
    """Four clans of 20, each with its own words. A member follows five of their clan and five others."""
    rng = np.random.default_rng(0)
    members = [f"{clan}{i}" for clan in CLANS for i in range(20)]
    posts = [
        (member, " ".join([*rng.choice(CLANS[member[:4]].split(), 3), *rng.choice(SMALL_TALK.split(), 4)]))
        for _ in range(12)
        for member in members
    ]
    follows = [
        (member, str(followee))
        for member in members
        for alike in (True, False)
        for followee in rng.choice([m for m in members if (m[:4] == member[:4]) == alike], 5, replace=False)
    ]
    follows += [("newcomer", f"{clan}{i}") for clan in CLANS for i in range(3)]
    follows += [("lurker", f"bake{i}") for i in range(4)]
    return build([*posts, ("newcomer", "keel jib mast coffee")], follows)


@pytest.fixture(scope="session")
def model(clans):
    return chimein.PersonalLanguageModel().fit(clans)
