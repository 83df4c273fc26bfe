"""Progress of long jobs: silent unless a caller, such as the command line, asks to see it."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

Step = TypeVar("Step")

_display: ContextVar["Progress | None"] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Show the progress of the work inside the block on stderr."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    display = Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    token = _display.set(display)
    try:
        yield
    finally:
        display.stop()
        _display.reset(token)


def track(steps: Iterable[Step], label: str, total: int | None = None) -> Iterator[Step]:
    """Yield `steps` under a progress bar, if progress is being shown."""
    display = _display.get()
    if display is None:
        yield from steps
        return
    if display.disable and not display.tasks:  # A log file gets one line per outermost job.
        display.console.print(f"{label}...", markup=False, highlight=False)
    task = display.add_task(label, total=len(steps) if isinstance(steps, Sized) else total)
    display.start()
    try:
        for step in steps:
            yield step
            display.advance(task)
    finally:
        display.remove_task(task)
        if not display.tasks:  # Between jobs the terminal is free for results.
            display.stop()


@contextmanager
def stage(label: str) -> Iterator[None]:
    """Name a piece of work that has no steps to count."""
    for _ in track(iter([None]), label):
        yield
