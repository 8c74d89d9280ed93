"""A throw-away PostgreSQL server on loopback."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from tests.support.processes import free_port

# PostgreSQL refuses to run as root. Debian's package makes this user.
OWNER = "postgres" if os.geteuid() == 0 else None


def find_binaries():
    """The folder with the server's programs. Debian keeps them off the PATH."""
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    newest = max(debian, key=lambda path: float(path.parts[-3]), default=None)
    initdb = newest or shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    def __init__(self, *, durable=False):
        self.binaries = find_binaries()
        self.folder = Path(tempfile.mkdtemp(prefix="likelier-postgres-"))
        self.port = free_port()
        self.durable = durable
        if OWNER:
            shutil.chown(self.folder, OWNER)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=likelier", "--encoding=UTF8")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        if self.durable:
            options += " -c shared_buffers=512MB -c max_wal_size=4GB"  # as in the compose file
        else:
            options += " -c fsync=off -c full_page_writes=off"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "--wait", "--mode", mode)

    def url(self, name):
        return f"postgresql://likelier@127.0.0.1:{self.port}/{name}"

    def create_database(self, template="template1"):
        name = f"test_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def drop_database(self, name):
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments):
        subprocess.run(
            [self.binaries / program, *arguments, "-D", self.folder / "data"],
            user=OWNER,
            cwd=self.folder,
            env={**os.environ, "LC_ALL": "C"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
