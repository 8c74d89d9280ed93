from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from likelier.access.keys import create_key
from likelier.counting.verify import verify
from likelier.junk import rulings
from likelier.store.tables.spam import spam_words
from tests.support.api import alias, conversion, exposure, rates
from tests.support.spam import A_LEAD, AN_ADVERT, EXAMPLES, HAM, SPAM


def post(api, path, **body):
    response = api.http.post(f"/api/v1/spam/{path}", json={"metric": "conversion", **body})
    assert response.is_success, response.text
    return response.json()


def mark(api, receipt, position=0, **body):
    return api.http.put(f"/api/v1/spam/messages/{receipt['batch']}/{position}", json=body)


def listed(api, held="true"):
    return api.get(f"spam/messages?metric=conversion&held={held}")["messages"]


def state_of_b(api):
    """Successes, trials and junk."""
    results = api.look()
    return *rates(results)["B"], results["metrics"][0]["variants"][1]["junk"]


@pytest.fixture
def trained(api):
    api.create()
    api.send(*(exposure(f"u{n}", "B") for n in range(10)))
    assert post(api, "filters", examples=EXAMPLES)["holding"]


def test_spam_is_held_shown_and_can_be_released(api, database, trained):
    receipt = api.send(conversion("u1", text=A_LEAD), conversion("u2", text=AN_ADVERT))
    assert state_of_b(api) == (1, 10, 1)
    [held] = listed(api)
    assert (held["batch"], held["position"], held["text"]) == (receipt["batch"], 1, AN_ADVERT)
    assert {word for word, _ in held["on_arrival"]["words"]} >= {"cheap", "casino"}
    assert not {"variant", "unit", "experiment"} & set(held)
    assert not list(verify(database))

    mark(api, receipt, 1, spam=False, train=False).raise_for_status()
    assert state_of_b(api) == (2, 10, 0)
    assert listed(api) == []
    assert listed(api, "false")[0]["ruled_by"]
    assert api.get("spam/filters")["filters"][0]["ham_examples"] == len(HAM)
    assert not list(verify(database))


def test_voiding_takes_out_what_was_ruled_either_way(api, database, trained):
    texts = [A_LEAD, AN_ADVERT, AN_ADVERT]
    receipt = api.send(*(conversion(f"anon-{n}", text=text) for n, text in enumerate(texts)))
    api.send(*(alias(f"anon-{n}", f"u{n}") for n in range(3)))
    mark(api, receipt, 0, spam=True)
    mark(api, receipt, 1, spam=False)
    assert state_of_b(api) == (1, 10, 2)
    api.void(receipt)
    assert state_of_b(api) == (0, 10, 0)
    assert listed(api) == listed(api, "false") == []
    assert mark(api, receipt, 2, spam=False).status_code == 404
    assert post(api, "release") == {"released": 0}
    assert not list(verify(database))


def test_training_and_deleting_a_filter_change_no_past_count(api, database):
    api.create()
    api.send(exposure("u1", "B"), exposure("u2", "B"), conversion("u1", text=AN_ADVERT))
    post(api, "filters", examples=EXAMPLES)
    api.send(conversion("u2", text=AN_ADVERT), conversion("u2", "other", text=AN_ADVERT))
    assert state_of_b(api) == (1, 2, 1)
    [counted] = listed(api, "false")
    assert counted["on_arrival"] is None
    assert counted["now"]["spam"]
    assert api.get("spam/messages?metric=other")["messages"] == []

    assert api.http.delete("/api/v1/spam/filters?metric=conversion").json() == {"filters": []}
    api.edit(metrics=[{"key": "conversion"}, {"key": "other"}])  # asks for a recount
    assert state_of_b(api) == (1, 2, 1)
    assert not list(verify(database))


def test_marks_alone_train_a_filter(api):
    api.create()
    texts = SPAM[:5] + HAM[:5]
    receipt = api.send(*(conversion(n, text=text) for n, text in enumerate(texts)))
    for position, text in enumerate(texts):
        api.send(conversion("early", text=SPAM[0]))
        mark(api, receipt, position, spam=text in SPAM)
    api.send(conversion("late", text=AN_ADVERT))
    assert [message["text"] for message in listed(api)] == [AN_ADVERT, *SPAM[4::-1]]


def test_only_the_last_of_many_marks_is_learnt(api, database, trained):
    def learnt():
        with database.read() as connection:
            words = {
                row.word: (row.ham, row.spam) for row in connection.execute(select(spam_words))
            }
        [found] = api.get("spam/filters")["filters"]
        return words["zebra"], found["ham_examples"], found["spam_examples"]

    receipt = api.send(conversion("u1", text="zebra zebra"))
    batch = int(receipt["batch"])
    with ThreadPoolExecutor(4) as pool:
        marks = [rulings.Mark(n % 3 == 0) for n in range(12)]
        list(pool.map(lambda given: rulings.mark(database, batch, 0, given, "tests"), marks))
    mark(api, receipt, spam=True)
    mark(api, receipt, spam=True)
    assert learnt() == ((0, 2), len(HAM), len(SPAM) + 1)
    assert state_of_b(api) == (0, 10, 1)
    mark(api, receipt, spam=False, train=False)  # still takes back what was taught wrongly
    assert learnt() == ((2, 0), len(HAM) + 1, len(SPAM))
    assert state_of_b(api) == (1, 10, 0)
    assert not list(verify(database))


def test_releasing_all_leaves_what_a_person_marked(api, database, trained, monkeypatch):
    monkeypatch.setattr(rulings, "_AT_ONCE", 2)
    receipt = api.send(*(conversion(f"u{n}", text=AN_ADVERT) for n in range(6)))
    mark(api, receipt, 3, spam=True)
    assert post(api, "release") == {"released": 5}
    assert state_of_b(api) == (5, 10, 1)
    assert not list(verify(database))


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("POST", "filters", {"metric": "m", "examples": EXAMPLES, "smoothing": 0}, 422, "With 0"),
        ("POST", "filters", {"metric": "m"}, 422, "needs some"),
        ("POST", "filters", {"metric": "m", "examples": [{"text": "a"}]}, 422, "spam"),
        ("POST", "check", {"metric": "m", "text": "a"}, 404, "no spam filter"),
        ("POST", "release", {"metric": "a\0"}, 422, "NUL"),
        ("DELETE", "filters?metric=m", None, 404, "no spam filter"),
        ("GET", "messages", None, 422, "metric"),
        ("PUT", f"messages/{10**30}/0", {"spam": True}, 404, "no conversion"),
        ("PUT", f"messages/1/{2**31}", {"spam": True}, 404, "no conversion"),
    ],
)
@pytest.mark.only("postgresql")
def test_bad_requests_name_their_cause(api, method, path, body, status, cause):
    response = api.http.request(method, f"/api/v1/spam/{path}", json=body)
    assert response.status_code == status
    assert cause in response.text


@pytest.mark.only("sqlite")
def test_readers_do_not_see_the_texts(api, database, trained):
    api.send(conversion("u1", text=AN_ADVERT))
    assert AN_ADVERT in api.http.get("/spam").text
    api.http.headers["Authorization"] = f"Bearer {create_key(database, 'read', 'reader')}"
    assert api.http.get("/api/v1/spam/messages?metric=conversion").status_code == 403
    page = api.http.get("/spam").text
    assert "1 held" in page
    assert "casino" not in page


def test_a_large_request_is_judged_text_by_text(api, database, trained):
    texts = [f'{text} \\ "quoted"\n\t免费' for text in (A_LEAD, AN_ADVERT)] * 150
    api.send(*(conversion(f"u{n % 10}", text=text) for n, text in enumerate(texts)))
    assert state_of_b(api) == (5, 10, 150)
    assert [message["text"] for message in listed(api)] == [texts[1]] * 50
    assert not list(verify(database))
