import pytest

from tests.support.api import counts
from tests.support.pages import error_at, fields_of, text_of
from tests.support.people import signed_in

pytestmark = pytest.mark.only("sqlite")

NEW, PAGE = "/experiments/-/new", "/experiments/checkout"


@pytest.fixture
def tab(app, database):
    return signed_in(app, database, "editor")


def fill(tab, path, typed):
    return tab.post(path, data=fields_of(tab.get(path)) | typed)


def stored(api, key="checkout"):
    return api.get(f"experiments/{key}")


def test_numbers_are_read_as_people_type_them(tab, api):
    typed = {
        "key": " checkout ",
        "status": "running",
        "threshold": "99 %",
        "min_lift": "2,5",
        "traffic": "7",
        "min_trials": "1,000",
        "ends_at": "2999-03-01T09:30",
        "variants[0].weight": "90%",
        "variants[1].weight": "10",
        "variants[1].value": '{"colour": "green"}',
        "variants[4].key": "",
        "metrics[7].key": "refund",
        "metrics[7].guardrail": "yes",
        "metrics[7].goal": "decrease",
        "use_learnt_prior": "no",
    }
    assert fill(tab, NEW, typed).headers["Location"] == PAGE

    made = stored(api)
    assert (made["threshold"], made["min_lift"], made["traffic"]) == (0.99, 0.025, 0.07)
    assert (made["min_trials"], made["ends_at"]) == (1000, "2999-03-01T09:30:00Z")
    assert (made["status"], made["use_learnt_prior"]) == ("running", False)
    assert made["variants"] == [
        {"key": "control", "weight": 90, "value": "control"},
        {"key": "challenger", "weight": 10, "value": {"colour": "green"}},
    ]
    assert [(m["guardrail"], m["goal"]) for m in made["metrics"]][1] == (True, "decrease")


def test_a_refusal_is_at_its_field_and_keeps_what_was_typed(tab, api):
    api.create("taken")
    form = fields_of(tab.get(NEW)) | {"key": "checkout", "name": "<Kept>", "variants[5].key": "C"}
    for field, text, message in [
        ("key", "", "is required"),
        ("key", "taken", "is taken"),
        ("key", "a b", "must be letters, digits"),
        ("threshold", "0.95", "must be above 50%"),
        ("traffic", "150", "must be at most 100%"),
        ("min_lift", "lots", "must be a number"),
        ("min_lift", "nan", "must be a number"),
        ("min_lift", "1,125", "write 1125 or 1.125"),
        ("min_trials", "1.5", "must be a whole number"),
        ("min_days", "1e99", "must be at most 3,660"),
        ("ends_at", "soon", "must be a time"),
        ("ends_at", "0001-01-01T00:00", "must be between"),
        ("name", "x" * 300, "must be at most 256 characters"),
        ("hypothesis", "\0", "must not contain NUL"),
        ("variants[5].weight", "0", "must be at least"),
        ("variants[5].value", "green", "must be JSON"),
        ("variants[5].value", "[" * 10_000, "must be JSON"),
        ("metrics[0].prior.alpha", "-1", "must be at least 0.01"),
    ]:
        page = tab.post(NEW, data=form | {field: text})

        assert page.status_code == 422
        assert message in error_at(page, field), (field, text)
        assert fields_of(page).items() >= {"variants[5].key": "C", field: text}.items()
    one_variant = tab.post(NEW, data=form | {"variants[1].key": "", "variants[5].key": ""})
    assert error_at(one_variant, "variants") == "must have at least 2 rows"
    assert api.get("experiments")["total"] == 1


def test_saving_an_untouched_form_changes_nothing(tab, api):
    api.create(
        variants=[{"key": " A ", "weight": 1 / 3}, {"key": '"B"', "value": {"n": [1.5, "<"]}}],
        metrics=[
            {"key": "buy", "prior": {"alpha": 0.1 + 0.2, "beta": 1e9}, "window_hours": 0.5},
            {"key": "quit", "goal": "decrease", "guardrail": True},
        ],
        hypothesis="Two\nlines",
        threshold=0.987654321,
        min_lift=0.07,
        starts_at="2020-01-01T01:02:03.456+02:00",
    )
    api.send(counts(" A ", 1, 10))
    before = stored(api)

    assert fill(tab, f"{PAGE}/edit", {}).status_code == 303
    assert stored(api) == before


def test_counted_data_fixes_the_rule_and_offers_a_clone(tab, api):
    api.create()
    assert "are fixed" not in text_of(tab.get(f"{PAGE}/edit"))
    api.send(counts("A", 1, 10))
    assert "fields are fixed" in text_of(tab.get(f"{PAGE}/edit"))
    assert fill(tab, f"{PAGE}/edit", {"threshold": "80"}).status_code == 409
    assert "is taken" in error_at(fill(tab, f"{PAGE}/clone", {"key": "checkout"}), "key")

    copy = fill(tab, f"{PAGE}/clone", {}).headers["Location"]
    fill(tab, copy, {"threshold": "80"})

    assert (stored(api)["threshold"], stored(api, "checkout-2")["threshold"]) == (0.95, 0.8)


def test_an_edit_does_not_silently_undo_another(tab, api):
    api.create()
    mine = fields_of(tab.get(f"{PAGE}/edit")) | {"name": "Mine"}
    api.edit(hypothesis="Theirs")

    refused = tab.post(f"{PAGE}/edit", data=mine)
    assert "Someone changed this experiment" in text_of(refused)
    assert stored(api)["hypothesis"] == "Theirs"

    tab.post(f"{PAGE}/edit", data=fields_of(refused))
    assert stored(api)["name"] == "Mine"


def test_a_whole_life_is_in_the_log(tab, api):
    api.create(status="draft", traffic=0.1)
    tab.submit(f"{PAGE}/start")
    assert "can only rise" in error_at(fill(tab, f"{PAGE}/traffic", {"traffic": "5"}), "traffic")
    fill(tab, f"{PAGE}/traffic", {"traffic": "50%"})
    fill(tab, f"{PAGE}/edit", {"metrics[1].key": "refund", "variants[1].weight": "2"})
    api.send(counts("A", 90, 900), counts("B", 10, 100))
    assert api.look()["verdict"] == "blocked"
    assert error_at(fill(tab, f"{PAGE}/split", {"weights[1]": ""}), "weights[1]") == "is required"
    fill(tab, f"{PAGE}/split", {"weights[0]": "90", "weights[1]": "10", "note": "Set in the CDN"})
    assert api.results()["verdict"] == "collecting"
    tab.submit(f"{PAGE}/archive")
    assert "A running experiment cannot be archived" in text_of(tab.get(PAGE))
    fill(tab, f"{PAGE}/stop", {"decision.variant": ""})
    tab.submit(f"{PAGE}/archive")
    assert stored(api)["archived"]
    tab.submit(f"{PAGE}/restore")

    log = text_of(tab.get(f"{PAGE}/changes"))
    for action in ("Started", "Corrected the split", "Stopped", "Archived", "Restored"):
        assert f"{action} by editor@example.com" in log
    for words in (
        "traffic from 10% to 50%",
        "metrics from conversion to conversion, refund",
        "weight of B from 1.0 to 2.0",
        "Set in the CDN",
    ):
        assert words in log
    assert "90.00%" in text_of(tab.get(f"{PAGE}/setup"))


def test_a_stop_records_the_look_that_was_on_screen(tab, api):
    api.create()
    api.send(counts("A", 100, 1000), counts("B", 124, 1000))
    on_screen = api.look()
    form = fields_of(tab.get(f"{PAGE}/stop"))
    assert "decision.variant" not in form  # a mere flag is not chosen for anyone
    api.send(counts("A", 100, 1000), counts("B", 76, 1000))
    api.look()

    refused = tab.post(f"{PAGE}/stop", data=form | {"decision.note": "\0"})
    choice = {"decision.variant": "B", "decision.note": "Looked good"}
    tab.post(f"{PAGE}/stop", data=fields_of(refused) | choice)

    assert api.get("experiments/checkout/decision")["look"] == on_screen
    text = text_of(tab.get(PAGE))
    assert "Decided by editor@example.com" in text
    assert "Chose B Not confirmed when chosen Looked good The look they saw Flagged" in text
    assert "No winner was found" in text


def test_a_stop_takes_no_look_that_was_not_shown_for_it(tab, api):
    api.create()
    api.create("other")
    form = fields_of(tab.get(f"{PAGE}/stop"))

    for seen in ("", form["seen"][:-4], fields_of(tab.get("/experiments/other/stop"))["seen"]):
        assert tab.post(f"{PAGE}/stop", data=form | {"seen": seen}).status_code == 403
    assert stored(api)["status"] == "running"


def test_past_experiments_inform_the_form_the_plan_and_the_lift(tab, api):
    for number in range(12):
        key = f"past-{number}"
        api.create(key)
        lifted = 1000 + 300 * (number % 3 == 0)
        api.send(counts("A", 1000, 10_000, key), counts("B", lifted, 10_000, key))
        api.edit(key, status="stopped")
    api.create()
    api.send(counts("A", 50, 1000), counts("B", 65, 1000))
    api.look()

    assert "Its rate was 10.00% in 5 past experiments" in tab.get(NEW).text
    assert api.get("plan?rate=0.05&min_lift=0.1")["win_share"] > 0.2
    text = text_of(tab.get(PAGE))
    assert "raw +29.6%" in text
    assert "prior learnt from 12 past experiments" in text
