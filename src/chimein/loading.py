"""Opening a model file, whichever model it holds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, overload

from chimein import modelfile
from chimein.errors import ModelFileError
from chimein.files import PathLike

if TYPE_CHECKING:
    from chimein.model import Model

Kind = TypeVar("Kind", bound="Model[Any]")

KINDS = ("PersonalLanguageModel", "Recommender", "TopicDiscourseModel")


@overload
def load(path: PathLike) -> Any: ...
@overload
def load(path: PathLike, kind: type[Kind]) -> Kind: ...
def load(path: PathLike, kind: type[Kind] | None = None) -> Any:
    """Open what a model's `save` wrote. With `kind`, any other kind of model is an error."""
    name, contents = modelfile.read(path)
    if name not in KINDS:
        raise ModelFileError(f"{path}: holds a {name}, which this release does not know; upgrade chimein")
    if kind is not None and name != kind.__name__:
        raise ModelFileError(f"{path}: holds a {name}, but a {kind.__name__} is needed here")
    return getattr(import_module("chimein"), name).from_contents(contents)
