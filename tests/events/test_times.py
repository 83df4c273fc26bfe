from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chimein.errors import InputError
from chimein.events.parsing.options import TableOptions
from chimein.events.parsing.times import as_times

MOMENT = datetime(2024, 3, 15, 13, 5, tzinfo=UTC)


def parsed(*cells, **options):
    return as_times(pl.Series(cells), TableOptions(**options), "posts.csv").to_list()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-15T13:05:00Z",
        "2024-03-15T13:05",
        "2024-03-15 13:05:00.000",
        "2024-03-15 13:05:00 UTC",
        "2024-03-15 15:05:00+02",
        "2024-03-15T18:35:00+0530",
        "2024-03-15T14:05:00+01:00[Europe/Paris]",
        "2024/3/15 13:05",
        "15/03/2024 13:05",
        "3/15/24 1:05 PM",
        "15.03.2024, 13:05",
        "15-Mar-2024 13:05",
        "March 15th, 2024 at 1:05 p.m.",
        "Fri, 15 Mar 2024 09:05:00 -0400 (EDT)",
        "Fri, 15 Mar 2024 08:05:00 EST",
        "Fri Mar 15 13:05:00 +0000 2024",
        "Fri Mar 15 13:05:00 2024",
        "Fri Mar 15 2024 14:05:00 GMT+0100 (Central European Standard Time)",
        "20240315130500",
        "1710507900",
        "1710507900000.0",
        1710507900,
        1710507900.0,
        1710507900_000_000,
        1710507900_000_000_000,
        MOMENT.astimezone(timezone(timedelta(hours=2))),
    ],
)
def test_usual_spellings(cell):
    assert parsed(cell) == [MOMENT]


@pytest.mark.parametrize(
    "cell", ["soon", "13:05", "2024-02-30", "15 March", "2024-03-15 13:05 IST", "0000-10-14T15:06:10Z", 1e30]
)
def test_what_is_unclear_is_null(cell):
    assert parsed(cell) == [None]


def test_day_or_month_first():
    with pytest.raises(InputError, match=r"'03/04/2024'.*--dates day-first"):
        parsed("03/04/2024")
    with pytest.raises(InputError, match="--dates"):
        parsed("13/04/2024", "04/13/2024")
    assert parsed("03/04/2024", dates="day-first")[0].month == 4
    assert parsed("03/04/2024", dates="month-first")[0].month == 3
    assert parsed("03/04/2024", "13/04/2024")[0].month == 4
    assert parsed("03/04/2024", "04/13/2024")[0].month == 3


def test_spreadsheet_days_patterns_and_zones():
    with pytest.raises(InputError, match="--dates spreadsheet"):
        parsed("45366.545138889")
    assert parsed("45366.545138889", dates="spreadsheet") == [MOMENT]
    assert parsed("2024年3月15日 13時05分", dates="%Y年%m月%d日 %H時%M分") == [MOMENT]
    assert parsed("2024-03-15 22:05", "2024-03-15 13:05Z", timezone="Asia/Tokyo") == [MOMENT] * 2


PATTERNS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%B %d, %Y %I:%M:%S %p %z",
    "%d.%m.%Y %H:%M:%S %z",
]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.datetimes(datetime(1970, 1, 2), datetime(2200, 1, 1)), st.integers(-48, 56))
def test_what_strftime_writes_is_read_back(local, quarters):
    time = local.replace(microsecond=0, fold=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert parsed(*map(time.strftime, PATTERNS)) == [time] * len(PATTERNS)
