import json

import pytest
from click.testing import CliRunner

from likelier.cli import main


def compare(line):
    return CliRunner(catch_exceptions=False).invoke(main, ["compare", *line.split()])


def test_the_first_example_says_to_keep_collecting_and_makes_no_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = compare("50/1000 65/1000")
    assert done.exit_code == 0
    assert "0.9245" in done.output
    assert "Keep collecting" in done.output
    assert "Peeking is safe only under the model's assumptions" in done.output
    assert not list(tmp_path.iterdir())


def test_json_has_the_fields_of_the_results_document():
    document = json.loads(compare("50/1000 70/1000 --goal decrease --prior 1,1 --json").output)
    assert (document["verdict"], document["leader"]) == ("flagged", "A")
    chance = document["metrics"][0]["variants"][1]["p_beats_control"]
    assert chance == pytest.approx(0.030147, abs=1e-6)


def test_an_uneven_split_blocks_only_where_another_was_declared():
    assert "warning: The units are split" in compare("50/1000 130/2000").output
    assert "blocked" in compare("50/1000 130/2000 --weights 1,1").output
    assert "split" not in compare("50/1000 130/2000 --weights 1,2").output


def test_names_stay_text():
    output = compare("[red]old[/red]=1000/20000 [/]:smile:=1300/20000").output
    assert "[red]old[/red]" in output
    assert "Ship [/]:smile:." in output


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("50/1000", "number of variants"),
        ("50/1000 6.5/100", "'6.5/100' is not successes/trials"),
        ("50/1000 65/10", "more successes"),
        ("50/1000 A=65/1000", "two variants are named A"),
        ("50/1000 65/1000 --weights 1,x", "not a list of numbers"),
        ("50/1000 65/1000 --weights 1,1,1", "each of the 2 variants"),
        ("50/1000 65/1000 --threshold nan", "threshold"),
    ],
)
def test_bad_input_fails_with_its_cause(line, cause):
    done = compare(line)
    assert done.exit_code != 0
    assert cause in done.stderr
