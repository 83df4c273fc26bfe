"""`chimein import`: from any export to the clean table."""

from chimein.cli.output import AsJson, OutputFile, show, tell
from chimein.cli.sources import Posts, takes_posts
from chimein.errors import require


@takes_posts
def import_posts(posts: Posts, output: OutputFile = None, as_json: AsJson = False) -> None:
    """Turn exports into one clean table.

    It says what was read, and what was left out and why. Without --output it does only that.
    """
    import polars as pl

    from chimein.readers.archives import paths_in

    if output is not None and output.exists() and not posts.model():
        inputs = [
            path for source in [*(posts.source or ()), posts.follows] if source for path in paths_in(source)
        ]
        # Whatever else the file holds, such as other columns, would be lost.
        require(
            not any(map(output.samefile, inputs)), f"{output} is among the files to read: write to another"
        )
    community = posts.read()
    summary = community.posts.select(
        posts=pl.len(),
        conversations=pl.col("conversation_id").n_unique(),
        members=pl.col("author").drop_nulls().n_unique(),
        follows=len(community.follows),
        first_post=pl.col("created_at").min(),
        last_post=pl.col("created_at").max(),
    )
    if output is not None:
        community.save(output)
        tell(f"Wrote {output}")
    notes = pl.Series("notes", [list(community.notes)], pl.List(pl.String))
    title = "A simulated community" if community.simulated else None
    show(summary.with_columns(notes), as_json=as_json, title=title, for_people=summary)
