"""The `chimein` command. Its modules import Polars, NumPy and Numba late, to keep --help quick."""

import atexit
import gc
import os
import re
import sys
from typing import Annotated

import typer

from chimein import progress
from chimein.cli import (
    attribute,
    conversations,
    demo,
    evaluate,
    fitting,
    importing,
    recommending,
    removing,
    report,
    serve,
    topics,
)
from chimein.cli.output import tell
from chimein.errors import ChimeinError

# A URL that is mistyped, or given in the wrong place, is reported as a missing file.
_PASSWORD = re.compile(r"(://?[^\s:/]*:(?=\S*@)|[?&]password=)(?:\S*(?=@)|[^\s&]*)")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command()(demo.demo)
app.command("import")(importing.import_posts)
app.command()(fitting.fit)
app.command()(recommending.recommend)
app.command()(recommending.digest)
app.command()(conversations.audience)
app.command()(conversations.route)
app.command()(conversations.similar)
app.command()(removing.remove)
app.command()(removing.removals)
app.command()(topics.topics)
app.command()(evaluate.evaluate)
app.command()(report.report)
app.command()(attribute.attribute)
app.command()(serve.serve)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("chimein", version("chimein"))
        raise typer.Exit


@app.callback()
def chimein(
    context: typer.Context,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Use this many threads, not every core.")
    ] = None,
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the conversations that each member of a community will want to join."""
    context.with_resource(progress.shown())
    if threads is not None:
        from chimein import parallel

        os.environ["POLARS_MAX_THREADS"] = str(threads)  # Polars reads this once, when it is imported.
        context.with_resource(parallel.threads(threads))


def main() -> None:
    """Run a command, turning what a user can fix into one line on stderr."""
    atexit.register(gc.freeze)  # A last search for garbage would take a tenth of a short command's time.
    try:
        try:
            app(prog_name="chimein")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ChimeinError, OSError) as error:
        named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}"
        tell("error: " + _PASSWORD.sub(r"\1***", named or str(error)))
        sys.exit(1)
