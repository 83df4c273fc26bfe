"""What the three models share: frozen settings, `fit`, `observe`, `save`, and a clear error before `fit`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar

from chimein import modelfile
from chimein.community import Community
from chimein.errors import NotFittedError, require
from chimein.files import PathLike
from chimein.storage.arrays import Contents

State = TypeVar("State")


@dataclass(frozen=True, kw_only=True, eq=False)
class Model(ABC, Generic[State]):
    """A model's fields are its settings. All that it learns is one `State`, which a fit replaces whole."""

    seed: int = 0

    def __post_init__(self) -> None:
        require(self.seed >= 0, f"seed must be 0 or more, not {self.seed}")

    @abstractmethod
    def fit(self, community: Community) -> Self:
        """Learn from `community` and return this model."""

    @abstractmethod
    def observe(self, posts: Any) -> None:
        """Take in records, a data frame or a `Community`, with no refit."""

    @property
    @abstractmethod
    def simulated(self) -> bool:
        """Whether it learned from a simulated community."""

    @property
    def fitted(self) -> bool:
        return "_learned" in vars(self)

    def save(self, path: PathLike) -> None:
        """Write one file, atomically, that `chimein.load` opens."""
        modelfile.write(path, type(self).__name__, self.to_contents())

    def to_contents(self) -> Contents:
        """The settings and state, as a model file holds them."""
        return {"settings": self._dump_settings(), "state": self._dump(self._state)}

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        model = cls(**contents["settings"])
        return model._adopt(model._restore(contents["state"]))

    @staticmethod
    def _check(community: object) -> None:
        require(isinstance(community, Community), "fit takes a community: call chimein.read(posts) first")

    def _dump_settings(self) -> Contents:
        return {setting.name: getattr(self, setting.name) for setting in fields(self)}

    @abstractmethod
    def _dump(self, state: State) -> Contents: ...

    @abstractmethod
    def _restore(self, contents: Contents) -> State: ...

    def _adopt(self, state: State) -> Self:
        vars(self)["_learned"] = state  # Not a field: the settings stay frozen.
        return self

    @property
    def _state(self) -> State:
        state: State | None = vars(self).get("_learned")
        if state is None:
            raise NotFittedError(f"this {type(self).__name__} has not learned yet: call fit(community) first")
        return state
