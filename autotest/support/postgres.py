"""A PostgreSQL server with PostGIS, in a temporary folder and on a Unix socket only.

    with postgres.server() as pg:
        database = pg.create_database()
        database.sql("CREATE TABLE t (id int)")
        subprocess.run(["ogrinfo", database.ogr])

Tests get the same from the fixtures `pg` and `database`.
"""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psycopg2

_TEMPLATE = "with_postgis"
_PORT = 5432  # only names the socket's file


@dataclass(frozen=True)
class Database:
    host: Path
    name: str

    @property
    def dsn(self) -> str:
        """The connection string for libpq."""
        return f"host={self.host} port={_PORT} user=postgres dbname={self.name}"

    @property
    def ogr(self) -> str:
        """The name under which GDAL opens it."""
        return f"PG:{self.dsn}"

    def connect(self) -> Any:
        """A psycopg2 connection, for a test that holds a transaction open. The caller closes it."""
        return psycopg2.connect(self.dsn, client_encoding="UTF8")

    def sql(self, text: str, values: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """Run and commit statements, and return the rows of the last."""
        with closing(self.connect()) as connection:
            connection.autocommit = True
            cursor = connection.cursor()
            cursor.execute(text, values)
            return list(cursor) if cursor.description else []


class Server:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.log = folder / "log"
        self.admin = Database(folder, "postgres")
        self._count = 0

    def create_database(self) -> Database:
        """A new database with PostGIS."""
        self._count += 1
        database = Database(self.folder, f"test_{self._count}")
        self.admin.sql(f"CREATE DATABASE {database.name} TEMPLATE {_TEMPLATE}")
        return database


@contextmanager
def server(*, durable: bool = False) -> Iterator[Server]:
    """Start a server, and remove it afterwards. Only a `durable` one syncs, as a benchmark should."""
    programs = _programs()
    # Not under pytest's folder: a socket's path is short, and the server's user must be able to reach it.
    with tempfile.TemporaryDirectory(prefix="ogrdelta-pg-", dir="/tmp") as name:
        pg = Server(Path(name))
        how = _as_owner_of(pg.folder)
        data = pg.folder / "data"
        settings = ["listen_addresses=", f"unix_socket_directories={name}", f"port={_PORT}", "timezone=UTC"]
        settings += [] if durable else ["fsync=off", "full_page_writes=off"]
        initdb = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs / "initdb", *initdb, data], check=True, stdout=subprocess.DEVNULL, **how)
        with pg.log.open("w") as log:
            command = [str(programs / "postgres"), "-D", str(data), *(f"--{line}" for line in settings)]
            process = subprocess.Popen(command, stdout=log, stderr=log, **how)
        try:
            _wait_for(pg, process)
            pg.admin.sql(f"CREATE DATABASE {_TEMPLATE}")
            Database(pg.folder, _TEMPLATE).sql("CREATE EXTENSION postgis")
            yield pg
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


def _programs() -> Path:
    """Debian's server comes first, because conda puts one without PostGIS on PATH."""
    for control in sorted(Path("/usr/share/postgresql").glob("*/extension/postgis.control"), reverse=True):
        return Path("/usr/lib/postgresql", control.parents[1].name, "bin")
    if initdb := shutil.which("initdb"):
        return Path(initdb).parent
    raise RuntimeError("PostgreSQL with PostGIS is not installed")


def _as_owner_of(folder: Path) -> dict[str, Any]:
    """How to start the server's programs. They refuse to run as root, and conda's PROJ data is not theirs."""
    how: dict[str, Any] = {"cwd": folder, "env": {"PATH": os.defpath}, "stdin": subprocess.DEVNULL}
    if os.geteuid() == 0:
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        how |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return how


def _wait_for(pg: Server, process: "subprocess.Popen[Any]") -> None:
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            pg.admin.sql("SELECT 1")
            return
        except psycopg2.OperationalError:
            time.sleep(0.05)
    raise RuntimeError(f"PostgreSQL did not start:\n{pg.log.read_text()}")
