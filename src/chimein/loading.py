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
    saved = modelfile.read(path)
    if saved.kind not in KINDS:
        raise ModelFileError(
            f"{path}: holds a {saved.kind}, which this release does not know; upgrade chimein"
        )
    if kind is not None and saved.kind != kind.__name__:
        raise ModelFileError(f"{path}: holds a {saved.kind}, but a {kind.__name__} is needed here")
    model = getattr(import_module("chimein"), saved.kind)
    with modelfile.checking(path):
        return model.from_contents(saved.contents)
