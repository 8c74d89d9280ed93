import httpx
import pytest

from likelier.access.keys import create_key


@pytest.fixture
def http(app):
    """A client that brings no key."""
    with httpx.Client(transport=httpx.WSGITransport(app), base_url="http://localhost") as client:
        yield client


@pytest.fixture
def public_key(database):
    return create_key(database, "public")
