"""The shop's stream, beside the released commit."""

import json
import random
import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from statistics import median

from benchmarks import shop
from benchmarks.installations import BACKENDS, stored_bytes
from benchmarks.load import wrk
from benchmarks.side_by_side import TODAY, Rates, batches, installation, released
from benchmarks.table import Row
from likelier import clock
from tests.support.api import exposure
from tests.support.segment import track

ROUNDS = 3
SECONDS = 10  # of single requests


def rows() -> Iterator[Row]:
    for backend in BACKENDS:
        for measure in (_batches, _singles, _segment, _stopped, _bytes):
            yield from (row._replace(work=f"{backend}: {row.work}") for row in measure(backend))


def _median(rates: list[Rates]) -> Rates:
    return Rates(*map(median, zip(*rates, strict=True)))


def _compared(work: str, ours: Rates, name: str, theirs: Rates, *least: float) -> Iterator[Row]:
    for stage, own, other, target in zip(Rates._fields, ours, theirs, least, strict=True):
        yield Row(
            f"{work}, {stage}", f"{own:,.0f}/s", f"{name} {other:,.0f}/s", own / other, target
        )


def _batches(backend: str) -> Iterator[Row]:
    for number, seed in ((200, 2), (1000, 3)):
        bodies, found = batches(shop.Shop(seed).events(), number), {TODAY: [], released(): []}
        for command in [*found] * ROUNDS:
            with installation(backend, command) as each:
                found[command].append(each.rates(bodies))
        ours, theirs = map(_median, found.values())
        yield from _compared(f"{number:,} batches of 1,000", ours, "release", theirs, 3, 1.3)


def _singles(backend: str) -> Iterator[Row]:
    """Of the people who are stored already, and timed until they are counted."""
    stream, rates = shop.Shop(), {}
    stored = batches(stream.events(), 300)
    events = list(islice(stream.events(), 100_000))
    visits = [{"experiment": e["experiment"], "unit": e["unit"]} for e in events if "variant" in e]
    requests = {"events": events, "assign": visits}
    with installation(backend) as ours, installation(backend, released()) as theirs:
        for each in (ours, theirs):
            each.rates(stored)
        for path in [*requests] * ROUNDS:
            for each in (ours, theirs):
                start = time.perf_counter()
                url = f"{each.server.url}/api/v1/{path}"
                load = wrk.replay(url, requests[path], f"Bearer {each.key}", SECONDS)
                each.settle()
                rate = load.rate * SECONDS / (time.perf_counter() - start)
                rates.setdefault((path, each is ours), []).append(rate)
    for path, work in (("events", "single events"), ("assign", "assignments")):
        own, other = median(rates[path, True]), median(rates[path, False])
        yield Row(f"{work}, counted", f"{own:,.0f}/s", f"release {other:,.0f}/s", own / other, 1)


def _segment(backend: str) -> Iterator[Row]:
    people, chance = [f"regular-{number}" for number in range(1000)], random.Random(1)

    def events() -> Iterator[shop.Event]:
        while True:
            yield from shop.visit(chance.choice(people), chance)

    def as_message(event: shop.Event) -> shop.Event:
        now = clock.now().isoformat()
        if event["type"] == "conversion":
            revenue = {"revenue": event["value"]} if "value" in event else {}
            return track(event["unit"], event["metric"], timestamp=now, properties=revenue)
        viewed = {"experiment_id": event["experiment"], "variation_id": event["variant"]}
        return track(event["unit"], "Experiment Viewed", timestamp=now, properties=viewed)

    plain, segment = [], []
    with installation(backend) as each:
        each.rates(batches(events(), 500))
        for turn in "PSSPSPPS":  # so that both meet equally long histories
            if turn == "P":
                timed = (event | {"time": clock.now().isoformat()} for event in events())
                plain.append(each.rates(batches(timed, 50)))
                continue
            messages = batches(map(as_message, events()), 50)
            envelope = b'{"sentAt": "%s", "batch": %%s}' % clock.now().isoformat().encode()
            segment.append(each.rates([envelope % body for body in messages], "/v1/batch"))
    work = "Segment events of people with 500 earlier ones"
    yield from _compared(work, _median(segment), "/events", _median(plain), 1 / 1.5, 1 / 1.5)


def _stopped(backend: str) -> Iterator[Row]:
    """Everyone who comes back was in 50 of them."""
    stream, chance = shop.Shop(), random.Random(1)
    bodies = [batches(stream.events(), 100) for _ in range(2 * ROUNDS)]
    keys, then = [f"old-{number}" for number in range(200)], clock.now() - timedelta(days=30)
    with installation(backend) as plain, installation(backend) as burdened:
        for definition in shop.definitions(keys):
            ended = definition | {"status": "stopped", "ends_at": then.isoformat()}
            burdened.api.http.post("/api/v1/experiments", json=ended).raise_for_status()
        old = [
            exposure(unit, shop.variant_of(unit, key), key, time=then.isoformat())
            for unit in stream.people
            for key in chance.sample(keys, 50)
        ]
        burdened.rates(batches(iter(old), len(old) // 1000))
        time.sleep(12)  # for the looks at them
        pairs = [(burdened.rates(part), plain.rates(part)) for part in bodies]
    ours, theirs = (_median(list(side)) for side in zip(*pairs, strict=True))
    yield from _compared("with 200 stopped experiments", ours, "none", theirs, 1 / 1.2, 1 / 1.2)


def _bytes(backend: str) -> Iterator[Row]:
    chance = random.Random(1)

    def with_properties(event: shop.Event) -> shop.Event:
        return event | {"attributes": {f"p{n:02}": chance.randbytes(21).hex() for n in range(20)}}

    bodies = batches(map(with_properties, shop.Shop().events()), 50)
    with installation(backend) as each:
        before = stored_bytes(each.server.database_url)
        each.rates(bodies)
        stored = (stored_bytes(each.server.database_url) - before) / 50_000
    sent = sum(len(json.dumps(json.loads(body), separators=",:")) for body in bodies) / 50_000
    work = "stored for an event with 1 KB of properties"
    yield Row(work, f"{stored:,.0f} B", f"its JSON {sent:,.0f} B", stored / sent, at_most=1.5)
