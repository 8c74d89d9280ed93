"""The ways in: a password, or a one-time link."""

import re

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from likelier.access import links, passwords, people
from likelier.access.credentials import MIN_PASSWORD
from likelier.access.links import Purpose
from likelier.web import signing_in
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import caller_if_any, open_to_all

blueprint = Blueprint("signin", __name__)

# Browsers read `//host` and `/\host` as another site, and drop tabs and newlines first.
_LOCAL_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f\x7f]*")


@blueprint.route("/signin", methods=["GET", "POST"])
@open_to_all
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        email, password = request.form.get("email", ""), request.form.get("password", "")
        with keeping_input():
            visitor = signing_in.visitor_for(email)
            return _enter_as(passwords.check_password(database(), email, password, visitor))
    elif caller_if_any():
        return _onward()
    return render_form("access/signin.html", has_admin=people.has_admin(database()))


@blueprint.post("/signout")
@open_to_all
def sign_out() -> ResponseReturnValue:
    signing_in.sign_out()
    flash("You have signed out.")
    return redirect(url_for(".sign_in"), 303)


@blueprint.route("/<any(setup, invite, reset):purpose>/<token>", methods=["GET", "POST"])
@open_to_all
def choose_password(purpose: str, token: str) -> ResponseReturnValue:
    link = links.find(database(), Purpose(purpose), token)
    if request.method == "POST":
        with keeping_input():
            return _enter_as(_use(Purpose(purpose), token))
    return render_form(
        "access/choose_password.html", purpose=purpose, link=link, min_password=MIN_PASSWORD
    )


@blueprint.get("/enter/<token>")
@open_to_all
def enter(token: str) -> ResponseReturnValue:
    return _enter_as(passwords.use_entry_link(database(), token))


def _use(purpose: Purpose, token: str) -> str:
    password = request.form.get("password", "")
    if purpose is Purpose.SETUP:
        return people.set_up(database(), token, request.form.get("email", ""), password)
    if purpose is Purpose.INVITE:
        return people.accept_invitation(database(), token, password)
    return passwords.reset_password(database(), token, password)


def _enter_as(email: str) -> ResponseReturnValue:
    signing_in.sign_in_as(email)
    return _onward()


def _onward() -> ResponseReturnValue:
    wanted = request.args.get("next", "")
    return redirect(request.script_root + (wanted if _LOCAL_PATH.fullmatch(wanted) else "/"), 303)
