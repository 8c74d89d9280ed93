"""Three servers on one PostgreSQL, behind PgBouncer in transaction mode."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from sqlalchemy import select

from likelier import clock
from likelier.access.keys import create_key, number_of
from likelier.access.people import create_person
from likelier.counting.verify import verify
from likelier.store import Database
from likelier.store.tables.leases import leases
from tests.support import people
from tests.support.api import Api, alias, conversion, counts, exposure, rates
from tests.support.needs import missing
from tests.support.postgres import OWNER
from tests.support.processes import Server, free_port, wait_for
from tests.support.reporting import make_due

PASSWORD = "only-for-this-test"


@pytest.fixture
def pooled_url(postgres):
    """Through the compose file's own PgBouncer script."""
    if not Path("/usr/sbin/pgbouncer").exists():
        missing("PgBouncer is not installed")
    port = free_port()
    script = shutil.copy(Path(__file__).parents[2] / "deploy/pgbouncer.sh", postgres.folder)
    env = {"PGHOST": "127.0.0.1", "PGPORT": str(postgres.port), "PGPASSWORD": PASSWORD}
    env |= {"LISTEN_ADDRESS": "127.0.0.1", "LISTEN_PORT": str(port), "PATH": os.environ["PATH"]}
    with subprocess.Popen(["sh", script], env=env, user=OWNER, cwd=postgres.folder) as pooler:

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_for(listens)
        yield f"postgresql://likelier:{PASSWORD}@127.0.0.1:{port}/{postgres.create_database()}"
        pooler.kill()


def test_three_hosts_act_as_one(pooled_url):
    with ExitStack() as stack, ThreadPoolExecutor(12) as pool:
        hosts = [Server(pooled_url, look_every=0.2) for _ in range(3)]
        list(pool.map(stack.enter_context, hosts))  # all three migrate at once
        database = stack.enter_context(closing(Database(pooled_url)))
        key = create_key(database, "admin")
        apis = [Api(stack.enter_context(host.client(key))) for host in hosts]

        apis[0].create()
        race_for_the_same_units(apis, pool)
        expected = {"A": (100, 100), "B": (100, 100)}
        wait_for(lambda: rates(apis[1].results()) == expected)
        assert list(verify(database)) == []
        looks = apis[2].get("experiments/checkout/looks")["looks"]
        assert len({str(look["variants"]) for look in looks}) == len(looks)

        apis[1].edit(status="stopped")
        apis[2].send(exposure("late", "A"))
        assert apis[0].look()["excluded"]["outside_period"] == 1

        sign_in_on_one_and_work_on_the_others(hosts, database)
        make_due(database)
        wait_for(lambda: apis[0].get("reports")["reports"])

        survivor = apis[hosts.index(kill_the_host_that_is_looking(hosts, database)) - 1]
        survivor.create("next")
        survivor.send(counts("A", 1, 2, "next"))
        wait_for(lambda: rates(survivor.results("next"))["A"] == (1, 2), seconds=30)
        assert len(survivor.get("reports")["reports"]) == 1
        for host in hosts:
            assert not any(word in host.output for word in (PASSWORD, key, "Traceback", "deadlock"))


def race_for_the_same_units(apis, pool):
    """Requests of every size, since small and large ones lock differently."""
    chance, events = random.Random(1), []
    for n in range(200):
        seen = exposure(f"anon{n}", "AB"[n % 2], time="2026-03-01T09:00:00Z", id=f"seen{n}")
        events += [seen, alias(f"anon{n}", f"u{n}"), conversion(f"u{n}")]
    requests = [chance.sample(events, chance.choice([1, 2, 10, 30, 300])) for _ in range(100)]
    requests += [events[start::20] for start in range(20)]
    chance.shuffle(requests)
    list(pool.map(lambda n: apis[n % 3].send(*requests[n]), range(len(requests))))


def sign_in_on_one_and_work_on_the_others(hosts, database):
    """Cookies ignore ports, so one tab reaches them all as it would through a load balancer."""
    first, second, third = (host.url for host in hosts)
    create_person(database, "ann@example.com", people.PASSWORD)
    with people.Tab(None, base_url=first) as tab:
        tab.sign_in("ann@example.com")
        key = people.secret_on(tab.submit(f"{second}/keys", role="read", name="made here"))
        with hosts[2].client(key) as http:
            assert http.get("/api/v1/experiments").status_code == 200
            tab.submit(f"/keys/{number_of(database, key)}/revoke")
            wait_for(lambda: http.get("/api/v1/experiments").status_code == 401)
        assert tab.get(f"{third}/account").status_code == 200
        tab.submit(f"{third}/signout")
        assert not tab.is_signed_in()


def kill_the_host_that_is_looking(hosts, database):
    """Freezes a host again and again, until it is caught holding the lease on looks."""
    host = hosts[0]

    def holder():
        held = (leases.c.job == "looks") & (leases.c.held_until > clock.now_micros())
        with database.read() as connection:
            return connection.scalar(select(leases.c.holder).where(held))

    def caught():
        deadline = time.monotonic() + 1
        while not (held := holder()) and time.monotonic() < deadline:
            pass
        os.killpg(host.process.pid, signal.SIGSTOP)
        time.sleep(0.3)
        if held and holder() == held:
            return True
        os.killpg(host.process.pid, signal.SIGCONT)
        return False

    wait_for(caught, 90)
    host.kill()
    return host
