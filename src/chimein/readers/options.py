"""What an operator can say about files that do not explain themselves."""

from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from chimein.errors import InputError, require
from chimein.events.parsing.options import TableOptions

DATE_STYLES = ("day-first", "month-first", "seconds", "spreadsheet")
OPT_INS = ("unlisted", "adult", "off-list")


@dataclass(frozen=True, kw_only=True)
class Options(TableOptions):
    """The keyword arguments of `chimein.read`, which explains them."""

    format: str | None = None
    encoding: str | None = None
    channels: Collection[str] = ()
    bots: Collection[str] = ()
    strict: bool = False

    def __post_init__(self) -> None:
        for name in ("channels", "include", "bots"):
            require(not isinstance(getattr(self, name), str), f"{name} takes a list, not one string")
        for kind in self.include:
            require(kind in OPT_INS, f"--include takes {', '.join(OPT_INS)}, not {kind!r}")
        require(
            self.dates is None or self.dates in DATE_STYLES or "%" in self.dates,
            f"--dates takes {', '.join(DATE_STYLES)} or a pattern such as %d/%m/%Y, not {self.dates!r}",
        )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding takes a name such as cp1252, not {self.encoding!r}") from None
        try:
            if self.timezone is not None:
                ZoneInfo(self.timezone)
        except (LookupError, ValueError, OSError):
            raise InputError(f"--timezone takes a name such as Europe/Rome, not {self.timezone!r}") from None
