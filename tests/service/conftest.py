import io
import zipfile
from datetime import UTC, datetime
from itertools import count

import polars as pl
import pytest

from benchmarks.servers import Postgres, Service
from chimein import Recommender
from chimein.simulate import simulate


@pytest.fixture(scope="session")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "forum.chimein"
    Recommender().fit(simulate(800, end=datetime.now(UTC)).community).save(path)
    return path


@pytest.fixture(scope="session")
def service(model_file, tmp_path_factory):
    """One service that tests share, so each works with ids of its own."""
    with Service(tmp_path_factory.mktemp("service"), model_file, "--refit-every", 0) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="session")
def postgres():
    if Postgres.programs() is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """Of an empty store."""
    if request.param == "sqlite":
        return str(tmp_path / "chimein.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def unpacked():
    def every_byte(model):
        """Those of a model file, and of the tables packed in it, in lower case."""
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            tables = [pl.read_parquet(archive.read(n)) for n in archive.namelist() if n.endswith(".parquet")]
        return (model + "".join(table.write_csv() for table in tables).encode()).lower()

    return every_byte


@pytest.fixture(scope="session")
def new_post():
    numbers = count()

    def make(**fields):
        number, now = next(numbers), datetime.now(UTC).isoformat()
        return {
            "post_id": f"new{number}",
            "author": f"guest{number}",
            "created_at": now,
            "text": "Hi",
        } | fields

    return make
