"""`chimein demo`: the whole product on a simulated community."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from chimein.cli.options import Seed
from chimein.cli.output import tell
from chimein.cli.recommending import show_conversations
from chimein.cli.serve import PORT, Port, serve_demo
from chimein.errors import require

if TYPE_CHECKING:
    from chimein.recommender import Recommender


def demo(
    posts: Annotated[int, typer.Option(min=1, metavar="N", help="The size of the community.")] = 5000,
    seed: Seed = 0,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", file_okay=False, help="Keep the posts, follows and model here."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Open the web page and the API on it.")] = False,
    port: Port = PORT,
) -> None:
    """Try it all on a simulated community."""
    taken = [
        name for name in ("posts.parquet", "follows.csv", "demo.chimein") if save and (save / name).exists()
    ]
    require(not taken, f"{save} already has {', '.join(taken)}; give --save a new folder")
    tell(f"Simulating a community of {posts:,} posts. The first run also compiles for about a minute.")
    from chimein import Recommender
    from chimein.simulate import simulate

    community = simulate(posts, seed=seed, end=datetime.now(UTC) if serve else None).community
    recommender = Recommender(seed=seed).fit(community)
    for note in recommender.notes:
        tell(note)
    if save is not None:
        from chimein.writing import write_table

        save.mkdir(parents=True, exist_ok=True)
        community.save(save / "posts.parquet")
        write_table(community.follows, save / "follows.csv")
        recommender.save(save / "demo.chimein")
        tell(f"Wrote posts.parquet, follows.csv and demo.chimein to {save}")
    if serve:
        serve_demo(recommender, port)
    else:
        _tour(recommender)


def _tour(recommender: "Recommender") -> None:
    community = recommender.community()
    show_conversations(recommender, recommender.recommend("ada", 5), "For ada")

    text = "New here! Which telescope shows a nebula best?"
    now = community.posts["created_at"].max()
    recommender.observe({"post_id": "hello", "author": "newcomer", "created_at": now, "text": text})
    print(f'\nA newcomer asks: "{text}"\n')
    show_conversations(recommender, recommender.similar("hello", 3), "Conversations like it")
    print("\nWho could answer:")
    for one in recommender.audience("hello", 3):
        print(f"  {one.name}: {'; '.join(one.reasons)}")
    print("\nNext, on your own community: chimein fit POSTS -o forum.chimein")
