import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import select

from likelier.access.people import create_person
from likelier.counting.verify import verify
from likelier.errors import ConflictError, LikelierError
from likelier.experiments import records
from likelier.operations import copies
from likelier.store import Database
from likelier.store.tables import all_tables
from tests.support.api import Api, alias, conversion, counts, exposure, rates
from tests.support.processes import Server


@pytest.fixture
def used(api, database):
    """An installation with a little of everything. Returns its results."""
    create_person(database, "ann@example.com", "correct horse battery", "admin")
    api.create(metrics=[{"key": "conversion", "prior": {"alpha": 0.1, "beta": 1.9}}])
    api.create("old")
    api.send(*(exposure(f"anon\\{n}", "AB"[n % 2], id=f"e{n}") for n in range(400)))
    api.send(alias("anon\\1", "Zoë"), conversion("Zoë", text="tab\there", value=0.1))
    api.void(api.send(counts("A", 1, 2, "old")))
    api.look("old")
    api.edit("old", status="stopped")
    return api.look()


def contents(url):
    with closing(Database(url)) as database, database.read() as connection:
        return {
            table.name: set(connection.execute(select(table)))
            for table in all_tables().sorted_tables
        }


@pytest.mark.only("sqlite")
def test_a_backup_taken_under_load_restores(api, used, cli, admin_key, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        sending = pool.map(lambda n: api.send(exposure(n, "A"), conversion(n)), range(200))
        assert cli("backup", tmp_path / "backup.db").exit_code == 0
        list(sending)
    assert stat.S_IMODE((tmp_path / "backup.db").stat().st_mode) == 0o600
    assert "exists" in cli("backup", tmp_path / "backup.db").stderr
    assert "No such file" in cli("backup", tmp_path / "no" / "backup.db").stderr

    url = f"sqlite:///{shutil.copy(tmp_path / 'backup.db', tmp_path / 'restored.db')}"
    with Server(url) as server, server.client(admin_key) as http:
        restored = rates(Api(http).look())
    assert restored["B"] == rates(used)["B"]
    assert restored["A"][1] - restored["A"][0] == 200  # whole requests only
    with closing(Database(url)) as database:
        assert list(verify(database)) == []


def test_an_installation_moves_to_the_other_database(
    used, cli, database_url, backend, postgres, admin_key, tmp_path
):
    target = f"sqlite:///{tmp_path}/moved.db"
    if backend == "sqlite":
        target = postgres.url(postgres.create_database())
    assert cli("copy", target).exit_code == 0
    assert contents(target) == contents(database_url)
    assert "in use" in cli("copy", target).stderr
    with Server(target) as server, server.client(admin_key) as http:
        moved = Api(http)
        assert moved.results()["metrics"] == used["metrics"]
        receipt = moved.send(exposure("anon\\0", "A", id="e0"), conversion("anon\\0"))
        assert (receipt["accepted"], receipt["duplicates"]) == (1, 1)
        moved.create("new")
        assert rates(moved.look())["A"] == (1, 200)


@pytest.mark.only("sqlite")
def test_a_copy_that_would_leave_new_events_behind_is_undone(api, used, database, tmp_path):
    with closing(Database.open(f"sqlite:///{tmp_path}/moved.db")) as target:
        with pytest.raises(ConflictError, match="Stop the server"):
            copies.copy(database, target, lambda table, _: api.send(conversion(table)))
        assert records.page(target, records.matching(), 10) == ([], 0)


@pytest.mark.only("sqlite")
def test_a_backup_leaves_the_format_of_another_release_alone(cli, database, tmp_path):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'other'")
    assert cli("backup", tmp_path / "backup.db").exit_code == 0
    with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        assert backup.execute("SELECT * FROM alembic_version").fetchall() == [("other",)]


def test_a_command_that_reads_does_not_answer_for_the_wrong_postgresql_database(postgres):
    with pytest.raises(LikelierError, match="There is no database"):
        Database.open(postgres.url(postgres.create_database()), create=False)


@pytest.mark.only("sqlite")
@pytest.mark.parametrize(
    "command", ["verify", "report", "results x", "export x", "batches list", "batches undo 1"]
)
def test_a_command_that_reads_makes_no_database_in_the_wrong_folder(cli, command, tmp_path):
    elsewhere = tmp_path / "elsewhere.db"
    refused = cli(*command.split(), env={"LIKELIER_DATABASE_URL": f"sqlite:///{elsewhere}"})
    assert "There is no database" in refused.stderr
    assert not elsewhere.exists()


@pytest.mark.only("sqlite")
def test_a_damaged_file_is_named_and_never_backed_up(used, cli, database, tmp_path):
    with database.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
        root = "SELECT rootpage FROM sqlite_master WHERE name = 'events'"
        page = connection.exec_driver_sql(root).scalar()
    database.close()
    with database.dialect.path.open("r+b") as file:
        file.seek(4096 * (page - 1))
        file.write(bytes(4096))
    for command in (["verify"], ["backup", tmp_path / "backup.db"]):
        refused = cli(*command)
        assert refused.exit_code == 1
        assert "damaged" in refused.stderr
    assert not (tmp_path / "backup.db").exists()


def test_a_postgresql_database_that_cannot_hold_every_name_is_refused(postgres):
    name = postgres.create_database("template0 ENCODING 'LATIN1' LOCALE 'C'")
    with pytest.raises(LikelierError, match="is in LATIN1"):
        Database.open(postgres.url(name))
