"""The recipes of docs/integrations.md, run as they stand, with real clients on a real server."""

import json
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from growthbook import GrowthBook, feature_repo
from openfeature import api as openfeature
from openfeature.evaluation_context import EvaluationContext

from likelier.access.keys import create_key
from likelier.assignment.buckets import BUCKETS, bucket
from likelier.assignment.choose import shares_of
from likelier.experiments import records
from likelier.store import Database
from tests.support.api import Api, rates
from tests.support.clients import GOOGLEBOT, code_under, npm_install, recipe, refused
from tests.support.processes import Server, free_port, wait_for

NPM_PACKAGES = ("@growthbook/growthbook@2.2.0", "@segment/analytics-node@3.1.0")
SHAPES = ("{}", "user-{}", "José {}", "用户{}", "u😀{}")
IDS = [SHAPES[number % 5].format(number) for number in range(10_000)]
RUDDER = "from rudderstack.analytics.client import Client"


@pytest.fixture(scope="module")
def site(migrated_sqlite, tmp_path_factory):
    """One server for all of these tests."""
    path = shutil.copy(migrated_sqlite, tmp_path_factory.mktemp("clients"))
    database = Database(f"sqlite:///{path}")
    admin, ingest, public = (create_key(database, role) for role in ("admin", "ingest", "public"))
    with Server(f"sqlite:///{path}") as server, server.client(admin) as http:
        yield SimpleNamespace(
            url=server.url, api=Api(http), database=database, ingest=ingest, public=public
        )
    database.close()


@pytest.fixture
def trial(site, request):
    """The page's experiment under a key of this test's own, and the recipes for it."""
    key = request.node.name.replace("[", "-").strip("]")[-90:]

    def create(**more):
        site.api.create(**json.loads(code_under("Integrations")) | {"key": key, **more})
        wait_for(
            lambda: key in site.api.http.get(f"/api/features/{site.public}").json()["features"]
        )

    def code(heading, url=site.url):
        return recipe(heading, url, site.ingest, site.public).replace('"checkout"', f'"{key}"')

    yield SimpleNamespace(key=key, create=create, code=code, look=lambda: site.api.look(key))
    feature_repo.clear_cache()
    openfeature.clear_providers()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Runs a script that imports a recipe, and returns the JSON that it prints."""
    folder = tmp_path_factory.mktemp("node")
    npm_install(folder, *NPM_PACKAGES)

    def node(code, script, given=None):
        (folder / "recipe.mjs").write_text(code)
        (folder / "given.json").write_text(json.dumps(given))
        (folder / "main.mjs").write_text(
            'import { readFileSync } from "node:fs"; import * as recipe from "./recipe.mjs";'
            f'const given = JSON.parse(readFileSync("given.json")); {script}'
        )
        return json.loads(subprocess.check_output(["node", "main.mjs"], cwd=folder, timeout=90))

    return node


def run(code):
    names = {}
    exec(code, names)
    return SimpleNamespace(**names)


def revenue(results):
    return [variant["total"] for variant in results["metrics"][-1]["variants"]]


def test_plain_http(trial):
    trial.create(seed="s1")
    app = run(trial.code("Plain HTTP"))
    with app.likelier:
        assert [app.variant_for(unit) for unit in ("user-1", "123")] == ["B", "A"]
        assert app.variant_for("user-2", GOOGLEBOT) == "B"
        for _ in range(2):
            app.purchased("user-1", 1, 19.5)
    assert rates(trial.look()) == {"A": (0, 1), "B": (1, 1)}
    assert revenue(trial.look()) == [0, 19.5]


def test_openfeature(trial):
    trial.create(seed="s1")
    app = run(trial.code("OpenFeature"))
    assert [app.variant_for(unit) for unit in ("user-1", "123")] == ["B", "A"]
    assert app.variant_for("user-2", GOOGLEBOT) == "B"
    assert rates(trial.look()) == {"A": (0, 1), "B": (0, 1)}
    for key, unit, code in (
        (trial.key, None, "TARGETING_KEY_MISSING"),
        (trial.key, "\n", "INVALID_CONTEXT"),
        ("typo", "u1", "FLAG_NOT_FOUND"),
    ):
        assert app.flags.get_string_details(key, "A", EvaluationContext(unit)).error_code == code


@pytest.mark.parametrize("library", ["segment", "rudder"])
def test_segment_and_rudderstack(site, trial, library):
    trial.create()
    code = trial.code("Segment and RudderStack")
    if library == "rudder":
        code = code.replace("from segment.analytics import Client", RUDDER)
    app = run(code)
    first, second, third = (f"{library}-{number}" for number in range(3))
    app.saw(first, "A")
    app.saw(second, "B")
    app.saw(third, f"{library}-typo")
    app.purchased(first, first, float("nan"))
    app.analytics.page(first, name="Cart")
    app.analytics.alias(second, third)
    for _ in range(2):
        app.purchased(third, third, 19.5)
    app.analytics.shutdown()
    assert rates(trial.look()) == {"A": (1, 1), "B": (1, 1)}
    assert revenue(trial.look()) == [0, 19.5]
    assert f"{library}-typo" in refused(site.database)[-1].message


def test_growthbook(trial):
    trial.create(seed="s1")
    app = run(trial.code("GrowthBook"))
    assert [app.variant_for(unit) for unit in ("user-1", "123")] == ["B", "A"]
    app.analytics.shutdown()
    assert rates(trial.look()) == {"A": (0, 1), "B": (0, 1)}


def test_growthbook_and_segment_in_node(trial, node):
    trial.create(seed="s1")
    script = """
        console.log(JSON.stringify(given.map(recipe.variantFor)));
        await new Promise((later) => setTimeout(later, 50));
        recipe.purchased(given[0], 2, 19.5);
        recipe.purchased(given[0], 2, 19.5);
        await recipe.analytics.closeAndFlush();
    """
    assert node(trial.code("GrowthBook in Node"), script, ["u😀1", "José"]) == ["B", "A"]
    assert revenue(trial.look()) == [0, 19.5]
    assert rates(trial.look()) == {"A": (0, 1), "B": (1, 1)}


def test_each_recipe_shows_the_control_when_likelier_is_down(trial, node):
    nowhere = f"http://127.0.0.1:{free_port()}"
    for heading in ("Plain HTTP", "OpenFeature", "GrowthBook"):
        assert run(trial.code(heading, nowhere)).variant_for("user-1") == "A"
    script = 'console.log(JSON.stringify(recipe.variantFor("user-1")))'
    assert node(trial.code("GrowthBook in Node", nowhere), script) == "A"


def units_at_the_edges(experiment):
    """One in the first and the last bucket of each range, and one just outside each."""
    ranges = shares_of(experiment)
    wanted = {n % BUCKETS for r in ranges for n in (r[0] - 1, r[0], r[-1], r[-1] + 1)}
    for unit in map(str, count()):
        if (number := bucket(experiment.seed, unit)) in wanted:
            wanted.remove(number)
            yield unit
        if not wanted:
            return


def test_all_routes_agree_on_ten_thousand_ids(site, trial, node):
    variants = [{"key": key, "weight": weight} for key, weight in {"A": 1, "B": 2, "C": 4}.items()]
    trial.create(variants=variants, traffic=0.7, seed="größe")
    units = [*IDS, *units_at_the_edges(records.get(site.database, trial.key))]
    asked = [{"experiment": trial.key, "unit": unit} for unit in units]
    assigned = [(a["variant"], a["enrolled"]) for a in post_each(site, "/api/v1/assign", asked)]
    enrolled = Counter(variant for variant, is_in in assigned if is_in)
    assert enrolled == pytest.approx({"A": 1000, "B": 2000, "C": 4000}, abs=150)

    contexts = [{"context": {"targetingKey": unit}} for unit in units]
    flags = post_each(site, f"/ofrep/v1/evaluate/flags/{trial.key}", contexts)
    assert [(flag["value"], flag["metadata"]["enrolled"]) for flag in flags] == assigned
    assert rates(trial.look()) == {variant: (0, total) for variant, total in enrolled.items()}

    growthbook = GrowthBook(api_host=site.url, client_key=site.public)
    growthbook.load_features()
    for unit, expected in zip(units, assigned, strict=True):
        growthbook.set_attributes({"id": unit})
        result = growthbook.eval_feature(trial.key)
        assert (result.value, result.source == "experiment") == expected
    growthbook.destroy()

    script = """
        import { GrowthBookClient } from "@growthbook/growthbook";
        const client = new GrowthBookClient(given.options);
        await client.init();
        const results = given.units.map((id) => client.evalFeature(given.key, {attributes: {id}}));
        console.log(JSON.stringify(results.map((r) => [r.value, r.source === "experiment"])));
    """
    options = {"apiHost": site.url, "clientKey": site.public}
    in_node = node("", script, {"options": options, "key": trial.key, "units": units})
    assert [tuple(each) for each in in_node] == assigned


def post_each(site, path, bodies, connections=16):
    """The answers, in order. With http.client, since httpx would take most of the test's time."""

    def post(some):
        headers = {"Authorization": f"Bearer {site.ingest}"}
        with closing(HTTPConnection(urlsplit(site.url).netloc)) as connection:
            for index in some:
                connection.request("POST", path, json.dumps(bodies[index]).encode(), headers)
                answers[index] = json.load(connection.getresponse())

    answers = [None] * len(bodies)
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(post, (range(n, len(bodies), connections) for n in range(connections))))
    return answers
