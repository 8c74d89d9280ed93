"""Clients that keep sending while something goes wrong, and retry as the docs advise."""

import itertools
import threading
from contextlib import closing

import httpx

from likelier.counting.verify import verify
from likelier.store import Database
from tests.support.api import Api, alias, conversion, counts, exposure, rates
from tests.support.processes import wait_for

EVENTS = 3  # of the type counts, in each request


class Traffic:
    """Each request adds to two experiments, so an event lost or counted twice shows in a total."""

    def __init__(self, server, key, clients=6):
        self.server, self.key = server, key
        self.acknowledged = []
        self.refusals = []
        self._numbers = itertools.count()
        self._finishing = threading.Event()
        self._threads = [threading.Thread(target=self._send, daemon=True) for _ in range(clients)]
        self._abandoned = False

    def __enter__(self):
        with self.server.client(self.key) as http:
            Api(http).create()
            Api(http).create("people")
        for thread in self._threads:
            thread.start()
        self.flows()
        return self

    def __exit__(self, failure, *_):
        self._abandoned = failure is not None
        self._finishing.set()
        for thread in self._threads:
            thread.join(60)

    def flows(self):
        before = len(self.acknowledged)
        wait_for(lambda: len(self.acknowledged) > before + 10, 60)

    def is_refused(self):
        wait_for(lambda: self.refusals, 60)

    def assert_all_counted_once(self):
        for refusal in self.refusals:
            assert (refusal.status_code, "Retry-After" in refusal.headers) == (503, True)
        with self.server.client(self.key) as http:
            total = EVENTS * len(self.acknowledged)
            assert rates(Api(http).look())["A"] == (total, total)
            assert rates(Api(http).look("people"))["B"] == (len(self.acknowledged),) * 2
        with closing(Database(self.server.database_url)) as database:
            assert list(verify(database)) == []

    def _send(self):
        with self.server.client(self.key) as http:
            while not self._finishing.is_set():
                number = next(self._numbers)
                events = [counts("A", 1, 1, id=f"{number}-{n}") for n in range(EVENTS)]
                visitor, user = f"anon{number}", f"u{number}"
                events += [exposure(visitor, "B", "people"), alias(visitor, user), conversion(user)]
                while not (self._delivered(http, events) or self._abandoned):
                    threading.Event().wait(0.1)
                self.acknowledged.append(number)

    def _delivered(self, http, events):
        try:
            response = http.post("/api/v1/events", json=events)
        except httpx.TransportError:
            return False
        if response.status_code != 200:
            self.refusals.append(response)
        return response.status_code == 200
