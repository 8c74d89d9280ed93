import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from sqlalchemy import text

from tests.faults.traffic import Traffic
from tests.support.api import exposure
from tests.support.processes import LIKELIER, Server, wait_for

KILLS = int(os.environ.get("KILLS", "2"))  # the long form: KILLS=50


def test_a_killed_server_loses_nothing_and_counts_nothing_twice(database_url, admin_key):
    moments = random.Random(1)
    with Server(database_url, workers=2, look_every=0.2) as server:
        with Traffic(server, admin_key) as traffic:
            for _ in range(KILLS):
                time.sleep(moments.uniform(0, 0.5))
                server.kill()
                server.start()
                traffic.flows()
        traffic.assert_all_counted_once()
        assert admin_key not in server.output


@pytest.mark.only("sqlite")
def test_sigterm_finishes_the_requests_under_way(server, server_api, database):
    server_api.create()
    with ThreadPoolExecutor(1) as pool:
        with database.write() as connection:  # keeps the request waiting
            sending = pool.submit(server_api.send, exposure("u", "A"))
            time.sleep(1)
            server.process.terminate()
            time.sleep(1)
            assert connection.scalar(text("SELECT count(*) FROM events")) == 0
        assert sending.result()["accepted"] == 1
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.output


@pytest.mark.only("sqlite")
def test_sigterm_waits_quietly_for_scheduled_work_under_way(server, database):
    with database.write():  # keeps the next look waiting, while the other tasks go on ticking
        time.sleep(0.5)
        server.process.terminate()
        time.sleep(1.5)
        assert server.process.poll() is None
    assert server.process.wait(30) == 0
    assert "Traceback" not in server.output
    with database.read() as connection:
        assert connection.scalar(text("SELECT max(held_until) FROM leases")) == 0


@pytest.mark.only("sqlite")
def test_workers_leave_ctrl_c_to_the_server_and_never_outlive_it(server):
    def gone():
        try:
            httpx.get(f"{server.url}/healthz")
        except httpx.TransportError:
            return True
        return False

    pids = server.pids()
    for pid in pids[1:]:
        os.kill(pid, signal.SIGINT)
    time.sleep(0.5)
    assert server.pids() == pids
    server.process.kill()
    assert wait_for(gone)


@pytest.mark.only("sqlite")
def test_a_port_in_use_is_refused(server, cli):
    refused = cli("serve", "--port", server.port)
    assert (refused.exit_code, "already in use" in refused.stderr) == (1, True)


@pytest.mark.only("sqlite")
@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs Linux")
def test_each_worker_keeps_to_its_own_core_even_after_one_is_replaced(database_url):
    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        pytest.skip("needs two cores")
    command = "taskset", "--cpu-list", ",".join(map(str, cores)), LIKELIER, "serve"

    def pinned():
        allowed = {pid: os.sched_getaffinity(pid) for pid in server.pids()}
        return {min(its): pid for pid, its in allowed.items() if len(its) == 1}

    with Server(database_url, workers=2, command=command) as server:
        wait_for(lambda: sorted(pinned()) == cores)
        killed = pinned()[cores[1]]
        os.kill(killed, signal.SIGKILL)
        wait_for(lambda: not Path(f"/proc/{killed}").exists())
        wait_for(lambda: sorted(pinned()) == cores)
