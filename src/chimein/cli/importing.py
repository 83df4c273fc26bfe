"""`chimein import`: from any export to the clean table."""

from chimein.cli.output import OutputFile, show
from chimein.cli.sources import Posts, takes_posts


@takes_posts
def import_posts(posts: Posts, output: OutputFile = None) -> None:
    """Turn exports into one clean table, and say what was read and skipped."""
    community = posts.read()
    show(community.posts, output=output, for_people=community.posts.head())
