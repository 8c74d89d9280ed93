import pytest

from likelier.settings import Settings

pytestmark = pytest.mark.only("sqlite")


@pytest.fixture
def settings(database_url, public_url):
    return Settings(database_url=database_url, public_url=public_url)


@pytest.mark.parametrize(
    ("public_url", "told"),
    [
        ("http://127.0.0.1:8000", "http://ab.internal:81/v1"),  # as `likelier serve` fills it in
        ("https://shop.example/ab/", "https://shop.example/ab/v1"),
    ],
)
def test_a_browser_is_told_an_address_that_it_can_reach(http, public_key, told):
    answer = http.get(f"/v1/projects/{public_key}/settings", headers={"Host": "ab.internal:81"})
    destination = answer.json()["integrations"]["Segment.io"]
    assert "{protocol}://{apiHost}".format(**destination) == told
