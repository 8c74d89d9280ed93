import subprocess

import pytest
from alembic import command
from sqlalchemy import text

from likelier.errors import LikelierError
from likelier.store import Database
from likelier.store.migrate import alembic_config
from tests.support.processes import LIKELIER, environment, free_port


def test_models_and_migrations_agree(database):
    with database.read() as connection:
        command.check(alembic_config(connection))  # raises if they differ


def test_several_processes_can_start_at_once(empty_database_url):
    create = [LIKELIER, "keys", "create", "--role", "admin"]
    env = environment(database_url=empty_database_url)
    started = [subprocess.Popen(create, env=env, stdout=subprocess.PIPE) for _ in range(4)]
    assert len({process.communicate()[0] for process in started}) == 4
    assert [process.returncode for process in started] == [0] * 4


def test_a_database_from_a_newer_release_is_refused(database, cli):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    refused = cli("verify")
    assert (refused.exit_code, "newer release" in refused.stderr) == (1, True)


def test_a_database_that_cannot_be_opened_gets_one_clear_line(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    for url, cause in [
        ("likelier.db", "must look like"),
        ("mysql://host/db", "does not run on mysql"),
        ("sqlite://", "needs a file"),
        (f"sqlite:///{tmp_path}/no/such.db", "No such file"),
        (f"sqlite:///{tmp_path}/notes.txt", "not a database"),
        (f"postgresql://me:secret@127.0.0.1:{free_port()}/db", "unavailable"),
    ]:
        with pytest.raises(LikelierError, match=cause) as raised:
            Database.open(url)
        assert "secret" not in str(raised.value)
