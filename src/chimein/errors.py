"""The errors that a user can fix. Each message is one line that names the cause and the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class ChimeinError(Exception):
    """The base of every error that chimein raises on purpose."""


class InputError(ChimeinError, ValueError):
    """Posts, follows, a setting or an argument cannot be used as given."""


class UnknownIdError(ChimeinError, LookupError):
    """No such post or conversation is known."""


class ModelFileError(ChimeinError):
    """A model file is missing, damaged or from a newer release."""


class NotFittedError(ChimeinError, RuntimeError):
    """A model was asked something before `fit`."""


class MissingDependencyError(ChimeinError, ImportError):
    """An optional extra or a system library is not installed."""


def require(condition: bool, message: str) -> None:
    """Raise `InputError` with `message` unless `condition` holds."""
    if not condition:
        raise InputError(message)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingDependencyError(
            f"{error.name} is not installed: add chimein's extra, as in pip install '.[{extra}]'"
        ) from error
