"""An admin's view of who can sign in."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from likelier.access import links, people
from likelier.access.links import Purpose
from likelier.access.roles import May
from likelier.errors import ConflictError
from likelier.web.address import public_root
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import caller, requires

blueprint = Blueprint("people", __name__, url_prefix="/people")


@blueprint.route("", methods=["GET", "POST"])
@requires(May.ADMIN)
def index() -> ResponseReturnValue:
    if request.method == "POST":
        with keeping_input():
            role = request.form.get("role", "")
            token = people.invite(database(), _email(), role, caller().name)
            return _show_link(Purpose.INVITE, token)
    return render_form(
        "access/people.html",
        people=people.list_people(database()),
        invitations=links.invitations(database()),
    )


@blueprint.post("/role")
@requires(May.ADMIN)
def change_role() -> ResponseReturnValue:
    role = request.form.get("role", "")
    people.change_role(database(), _email(), role)
    return _done(f"{_email()} now has the role {role}.")


@blueprint.post("/remove")
@requires(May.ADMIN)
def remove() -> ResponseReturnValue:
    people.remove_person(database(), _email())
    return _done(f"{_email()} can no longer sign in. Any keys that they hold still work.")


@blueprint.post("/reset")
@requires(May.ADMIN)
def reset() -> ResponseReturnValue:
    token = people.link_token(database(), Purpose.RESET, _email(), caller().name)
    return _show_link(Purpose.RESET, token)


@blueprint.post("/withdraw")
@requires(May.ADMIN)
def withdraw() -> ResponseReturnValue:
    people.withdraw_invitation(database(), _email())
    return _done(f"The invitation to {_email()} is withdrawn.")


@blueprint.errorhandler(ConflictError)
def _only_admin(error: ConflictError) -> ResponseReturnValue:
    flash(str(error), "error")
    return redirect(url_for(".index"), 303)


def _email() -> str:
    return request.form.get("email", "")


def _done(message: str) -> ResponseReturnValue:
    flash(message)
    # Admins who have just changed themselves may no longer see this page.
    is_self = _email() == caller().name
    return redirect(f"{request.script_root}/" if is_self else url_for(".index"), 303)


def _show_link(purpose: Purpose, token: str) -> str:
    return render_template(
        "access/link.html",
        purpose=purpose,
        link=links.find(database(), purpose, token),
        url=links.url(public_root(), purpose, token),
    )
