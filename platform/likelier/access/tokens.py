"""Random secrets, and the digests that are stored in their place."""

import hashlib
import secrets


def new_token() -> str:
    """Hex, so that it survives URLs, shells and a double click."""
    return secrets.token_hex(20)


def digest(token: str) -> str:
    """160 random bits cannot be guessed, so unlike a password they need no slow hash."""
    return hashlib.sha256(token.encode()).hexdigest()
