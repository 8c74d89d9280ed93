"""Why an attempt failed, without its secrets.

Libraries quote the address in their errors, and an address is often the credential. So their
words are never passed on: they are only searched for the signs of a known cause.
"""

import logging
import os
import re
from http.client import responses

_SIGNS = {
    r"CERTIFICATE_VERIFY_FAILED|certificate verify failed": "The TLS certificate is not trusted",
    r"STARTTLS extension not supported": "The mail server does not offer STARTTLS",
    r"SMTP AUTH extension not supported": "The mail server takes no password on this connection",
    r"\[SSL": "The TLS handshake failed",
    r"\[Errno -\d+\]|NameResolutionError": "The host name was not found",
    r"timed out": "There was no answer in time",
    r"RemoteDisconnected|unexpectedly closed": "The connection was closed with no answer",
    r"channel_not_found|not_in_channel": "The channel does not exist, or the bot is not in it",
    r"invalid_auth|token_revoked": "The token was refused",
    r"no \w+ (recipients|targets)": "The URL names no valid recipient",
}


def silence_libraries() -> None:
    """Keeps their logs, which quote addresses too, out of the application's."""
    for name in ("apprise", "urllib3"):
        logging.getLogger(name).propagate = False


def http_answer(status: int) -> str:
    answer = f"The receiver answered {status} {responses.get(status, '')}".rstrip()
    return f"{answer}, and redirects are not followed" if 300 <= status < 400 else answer


def cause_in(text: str, otherwise: str) -> str:
    if smtp := re.search(r"\(([45]\d\d), b['\"]|was refused: ([45]\d\d)", text):
        code = smtp[1] or smtp[2]
        what = "user name or password" if code in ("530", "534", "535") else "message"
        return f"The mail server refused the {what} with code {code}"
    for sign, cause in _SIGNS.items():
        if re.search(sign, text):
            return cause
    if number := re.search(r"(?:\[Errno |Error\()(\d{1,3})\b", text):
        return os.strerror(int(number[1]))
    if status := re.search(r"error=([345]\d\d)\b", text):
        return http_answer(int(status[1]))
    return otherwise
