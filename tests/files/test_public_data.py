"""Real files, each with one command."""

import json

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
    counts = {"control": [17_468, 144_300], "treatment": [17_268, 144_389]}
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
