"""What an operator can say about a table that does not explain itself."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keyword arguments of `chimein.read` that the parser needs."""

    columns: Mapping[str, str] = field(default_factory=dict)
    dates: str | None = None
    timezone: str | None = None
    include: Collection[str] = ()
