from contextlib import closing

import pytest

from likelier.errors import UnavailableError
from likelier.store import Database, sqlite


@pytest.mark.only("sqlite")
def test_a_writer_gives_up_on_one_that_is_stuck_and_leaves_no_lock_behind(
    database, database_url, monkeypatch
):
    with closing(Database(database_url)) as other:
        with other.write(), monkeypatch.context() as patch:
            patch.setattr(sqlite, "LOCK_WAIT", 0.05)
            with pytest.raises(UnavailableError, match="Another Likelier"), database.write():
                pass
        for each in (database, other):
            with each.write() as connection:
                assert connection.exec_driver_sql("DELETE FROM leases").rowcount == 0
