import re

import pytest


@pytest.mark.only("sqlite")
def test_the_page_covers_the_whole_document_and_every_link_leads_somewhere(api):
    page = api.http.get("/api/docs").text
    document = api.get("openapi.json")
    ids = re.findall(r' id="([^"]+)"', page)
    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len(ids) == len(set(ids))
    assert {each["operationId"] for each in operations} <= set(ids)
    assert {f"type-{name}" for name in document["components"]["schemas"]} <= set(ids)
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(ids)
    assert not re.search(r'(src|href)="(https?:)?//', page)
