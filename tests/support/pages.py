"""What a served page holds, without a browser."""

import json
import re
from html import unescape
from html.parser import HTMLParser


def text_of(page):
    assert page.status_code < 500, page.text
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def error_at(page, field):
    found = re.search(rf'id="field-{re.escape(field)}-error">.*?<span>(.*?)</span>', page.text)
    return found and unescape(found[1])


def charts_of(page):
    return json.loads(unescape(re.search(r'data-charts="([^"]+)"', page.text)[1]))


def fields_of(page):
    """What a browser would send if the page's forms were submitted untouched."""
    reader = _Fields()
    reader.feed(re.sub(r"(?s)<(template|noscript)\b.*?</\1>", "", page.text))
    return reader.fields


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.fields, self._select, self._textarea = {}, None, None

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if tag == "input" and (given["type"] != "radio" or "checked" in given):
            self.fields[given["name"]] = given.get("value", "")
        elif tag == "textarea":
            self._textarea = given["name"]
        elif tag == "select":
            self._select = given["name"]
        elif self._select and ("selected" in given or self._select not in self.fields):
            self.fields[self._select] = given["value"]

    def handle_data(self, data):
        if self._textarea:
            self.fields[self._textarea] = data

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._select = self._textarea = None
