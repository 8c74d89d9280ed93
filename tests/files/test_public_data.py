"""Real files, each with one command."""

import csv
import io
import json
import zipfile
from collections import Counter
from operator import itemgetter

import pytest

from tests.support.api import rates

pytestmark = pytest.mark.only("sqlite")


def summary(cli, *arguments):
    return json.loads(cli("import", *arguments, "--experiment", "test", "--json").stdout)


def test_cookie_cats(cli, datasets):
    results = summary(
        cli,
        *(datasets / "cookie_cats.csv", "--variant", "version", "--unit", "userid"),
        *("--outcome", "retention_7", "--outcome", "retention_1", "--control", "gate_30"),
    )["results"]
    assert rates(results) == {"gate_30": (8502, 44_700), "gate_40": (8279, 45_489)}
    assert rates(results, 1) == {"gate_30": (20_034, 44_700), "gate_40": (20_119, 45_489)}
    assert (results["verdict"], results["leader"]) == ("confirmed", "gate_30")


def test_the_landing_page(cli, datasets):
    found = summary(
        cli,
        *(datasets / "landing_page.csv.zip", "--variant", "group", "--unit", "user_id"),
        *("--outcome", "converted", "--time", "timestamp", "--dry-run"),
    )
    with zipfile.ZipFile(datasets / "landing_page.csv.zip") as archive:
        name = next(name for name in archive.namelist() if "MACOSX" not in name)
        rows = list(csv.DictReader(io.TextIOWrapper(archive.open(name))))
    first = {
        row["user_id"]: row["group"] for row in sorted(rows, key=itemgetter("timestamp"))[::-1]
    }
    converted = {row["user_id"] for row in rows if row["converted"] == "1"}
    trials, successes = Counter(first.values()), Counter(first[user] for user in converted)
    counts = {group: [successes[group], trials[group]] for group in trials}
    assert (found["counted"]["converted"], found["excluded"]["conflicted"]) == (counts, 1895)


def test_the_two_campaigns(cli, datasets):
    found = summary(
        cli,
        *(datasets / "campaign_control.csv", datasets / "campaign_test.csv"),
        *("--variant", "Campaign Name", "--time", "Date"),
        *("--successes", "# of Purchase", "--trials", "# of Website Clicks"),
    )
    counts = {"Control Campaign": (15_161, 154_303), "Test Campaign": (15_637, 180_970)}
    assert (rates(found["results"]), found["skipped"]) == (counts, {"with no numbers": 1})
