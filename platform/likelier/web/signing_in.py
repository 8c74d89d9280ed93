"""What the cookie holds of a person: their session's token, and that this browser knows them."""

from flask import request, session

from likelier.access.sessions import end_session, start_session
from likelier.access.throttle import Visitor
from likelier.access.tokens import digest, new_token
from likelier.web.context import database


def sign_in_as(email: str) -> None:
    sign_out()
    session.update(token=start_session(database(), email), known=[digest(email), new_token()])


def sign_out() -> None:
    if token := session.get("token"):
        end_session(database(), token)
    known = session.get("known")
    session.clear()
    session.permanent = True
    session["known"] = known


def visitor_for(email: str) -> Visitor:
    account, browser = session.get("known") or (None, None)
    is_known = account == digest(email.strip().lower())
    return Visitor(request.remote_addr or "", browser if is_known else None)
