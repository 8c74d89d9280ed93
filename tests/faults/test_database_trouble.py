"""Clients get 503 with Retry-After, never a false 200, and the server recovers by itself."""

import resource
import sqlite3
from collections import Counter
from contextlib import closing

import httpx
import pytest

from likelier.access.keys import create_key
from likelier.errors import UnavailableError
from likelier.store import Database
from tests.faults.traffic import Traffic
from tests.support.postgres import Postgres
from tests.support.processes import Server, wait_for


@pytest.mark.usefixtures("postgres")
def test_postgresql_crashes_and_comes_back():
    with Postgres() as postgres:
        url = postgres.url(postgres.create_database())
        with closing(Database.open(url)) as database:
            key = create_key(database, "admin")
        with Server(url, look_every=0.2) as server:
            with Traffic(server, key) as traffic:
                postgres.stop("immediate")
                traffic.is_refused()
                assert httpx.get(f"{server.url}/healthz").json()["database"] is False
                postgres.start()
                traffic.flows()
            traffic.assert_all_counted_once()
            said = [line.partition(" WARNING ")[2] for line in server.output.splitlines()]
            assert max(Counter(filter(None, said)).values()) < 10  # not once for each refusal


@pytest.mark.only("sqlite")
def test_another_program_holds_the_write_lock(server, admin_key, database):
    with Traffic(server, admin_key) as traffic:
        with closing(sqlite3.connect(database.dialect.location, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            traffic.is_refused()
        traffic.flows()
    traffic.assert_all_counted_once()


@pytest.mark.only("sqlite")
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_the_disk_fills_up(server, admin_key, database):
    """A limit on file size fails a write part-way as a full disk does, and needs no root."""

    def limit(size):
        for pid in server.pids():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Traffic(server, admin_key) as traffic:
        limit(database.dialect.path.with_suffix(".db-wal").stat().st_size + 100_000)
        traffic.is_refused()
        wait_for(lambda: httpx.get(f"{server.url}/healthz").json()["database"] is False)
        limit(resource.RLIM_INFINITY)
        traffic.flows()
        assert httpx.get(f"{server.url}/healthz").json()["database"] is True
    traffic.assert_all_counted_once()


@pytest.mark.only("postgresql")
def test_a_read_only_postgresql_is_unavailable(database):
    def write():
        with database.write() as connection:
            connection.exec_driver_sql("DELETE FROM leases")

    with database.read() as busy:
        with database.connect() as connection:
            connection.exec_driver_sql("SET default_transaction_read_only = on")
        with pytest.raises(UnavailableError, match="read-only"):
            write()
        write()  # on a new connection
        in_use = busy.connection.driver_connection
    database.close()
    assert in_use.closed  # it was still the pool's, and did not leak


@pytest.mark.only("sqlite")
def test_a_database_that_was_moved_away_takes_no_writes(database):
    database.dialect.path.with_suffix(".db-lock").unlink()
    with pytest.raises(UnavailableError, match="db-lock"), database.write():
        pass
