"""A person's own account."""

from flask import Blueprint, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue

from likelier.access.credentials import MIN_PASSWORD
from likelier.access.passwords import change_password
from likelier.access.roles import May
from likelier.web import signing_in
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import caller, requires

blueprint = Blueprint("account", __name__)


@blueprint.route("/account", methods=["GET", "POST"])
@requires(May.READ)
def show() -> ResponseReturnValue:
    if request.method == "POST" and caller().is_person:
        email, form = caller().name, request.form
        with keeping_input():
            visitor = signing_in.visitor_for(email)
            change_password(
                database(), email, form.get("current", ""), form.get("password", ""), visitor
            )
            signing_in.sign_in_as(email)
            flash("Your password is changed, and you are signed out everywhere else.")
            return redirect(url_for(".show"), 303)
    return render_form("access/account.html", min_password=MIN_PASSWORD)
