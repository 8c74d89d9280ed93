"""Where other people reach this installation."""

from urllib.parse import urlsplit

from flask import request

from likelier.web.context import settings

# With no address set, `likelier serve` fills in its own, which is of no use on another machine.
_THIS_MACHINE = (None, "127.0.0.1", "::1", "localhost")


def public_root() -> str:
    """The address that is set or else the one that this request came to, with no final slash."""
    stated = settings().public_url
    return (request.root_url if urlsplit(stated).hostname in _THIS_MACHINE else stated).rstrip("/")
