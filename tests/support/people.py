"""A person using the dashboard, without a real browser."""

import re
from html import unescape

import httpx

from likelier.access.links import Purpose
from likelier.access.people import create_person, link_token

PASSWORD = "correct horse battery"


class Tab(httpx.Client):
    """Keeps cookies, asks for HTML and posts forms with their CSRF token. Follows no redirect."""

    def __init__(self, app, address="127.0.0.1", base_url="http://localhost"):
        """With no `app`, it talks to the real server at `base_url`."""
        transport = httpx.WSGITransport(app, remote_addr=address) if app else None
        headers = {"Accept": "text/html,*/*;q=0.8"}
        super().__init__(transport=transport, base_url=base_url, headers=headers, timeout=60)

    def csrf_token(self):
        page = self.get("/account", follow_redirects=True).text
        return re.search(r'name="csrf-token" content="([^"]+)"', page)[1]

    def submit(self, path, **fields):
        return self.post(path, data={"csrf_token": self.csrf_token(), **fields})

    def sign_in(self, email, password=PASSWORD):
        return self.submit("/signin", email=email, password=password)

    def is_signed_in(self):
        return self.get("/account").status_code == 200


def signed_in(app, database, role="admin", email=None):
    email = email or f"{role}@example.com"
    create_person(database, email, PASSWORD, role)
    tab = Tab(app)
    assert tab.get(f"/enter/{link_token(database, Purpose.ENTER, email)}").status_code == 303
    return tab


def secret_on(page):
    """The key or link that a page offers to copy."""
    return unescape(re.search(r"<pre><code>([^<]+)</code>", page.text)[1])
