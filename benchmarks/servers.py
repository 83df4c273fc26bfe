"""Real `chimein serve` and PostgreSQL processes of our own, for benchmarks and tests."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import httpx
import psycopg

CHIMEIN = [sys.executable, "-c", "from chimein.cli import main; main()"]


def wait_for(condition: Callable[[], Any], seconds: float = 180) -> Any:
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.05)
    return value


class Service:
    """`chimein serve ARGUMENTS` on a free port, run in `folder`."""

    def __init__(self, folder: Path, *arguments: object, token: str | None = None) -> None:
        self.folder, self._token = folder, token
        self._command = [*CHIMEIN, "serve", "--port", "0", *map(str, arguments)]
        self.start()

    def start(self) -> None:
        settings = {name: value for name, value in os.environ.items() if not name.startswith("CHIMEIN_")}
        settings |= {"CHIMEIN_TOKEN": self._token} if self._token else {}
        with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".log", delete=False) as log:
            self.log = Path(log.name)
            self.process = subprocess.Popen(self._command, cwd=self.folder, stderr=log, env=settings)
        self.url = f"http://127.0.0.1:{wait_for(self._port)}"
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def kill(self) -> None:
        """kill -9."""
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.kill()

    def ask(self, path: str, **query: Any) -> Any:
        return self.http.get(f"/v1/{path}", params=query).raise_for_status().json()

    def tell(self, path: str, body: Any = None) -> Any:
        return self.http.post(f"/v1/{path}", json=body).raise_for_status().json()

    def await_refit(self) -> None:
        def has_ended() -> bool:
            status = self.ask("status")
            if status["refit_error"]:
                raise RuntimeError(f"the refit failed: {self.log.read_text()}")
            return not status["refitting"]

        wait_for(has_ended)

    def _port(self) -> str | None:
        if self.process.poll() is not None:
            raise RuntimeError(f"the service ended: {self.log.read_text()}")
        found = re.search(r" at http://.*:(\d+)\n", self.log.read_text())
        return found[1] if found else None


class Postgres:
    """A throw-away server that listens on a socket in its own folder."""

    @staticmethod
    def programs() -> Path | None:
        found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
        return Path(found).resolve().parent if found else None

    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp())
        self._user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if self._user:
            shutil.chown(self.folder, self._user)
        self._databases = 0
        self.run("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C", "data")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-h '' -k {self.folder}")

    def crash(self) -> None:
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    def new_database(self) -> str:
        """The URL of an empty database."""
        self._databases += 1
        self.run("createdb", "-h", self.folder, f"store{self._databases}")
        user = f"{self._user}@" if self._user else ""
        return f"postgresql://{user}/store{self._databases}?host={self.folder}"

    def files_of(self, address: str) -> list[Path]:
        """Those of one database's tables."""
        with psycopg.connect(address) as connection:
            (oid,) = connection.execute(
                "SELECT oid FROM pg_database WHERE datname = current_database()"
            ).fetchone()
        return list((self.folder / f"data/base/{oid}").iterdir())

    def run(self, program: str, *arguments: object) -> None:
        command = [f"{self.programs()}/{program}", *map(str, arguments)]
        subprocess.run(
            command, cwd=self.folder, user=self._user, env={}, check=True, stdout=subprocess.DEVNULL
        )
