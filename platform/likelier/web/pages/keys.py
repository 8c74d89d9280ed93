"""An admin's view of the keys."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from likelier.access.keys import create_key, list_keys, revoke_key
from likelier.access.roles import May
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import requires

blueprint = Blueprint("keys", __name__, url_prefix="/keys")


@blueprint.route("", methods=["GET", "POST"])
@requires(May.ADMIN)
def index() -> ResponseReturnValue:
    if request.method == "POST":
        role, name = request.form.get("role", ""), request.form.get("name", "")
        origins = request.form.get("origins", "").replace(",", " ").split()
        with keeping_input():
            secret = create_key(database(), role, name, origins)
            return render_template("access/new_key.html", secret=secret, role=role, name=name)
    return render_form("access/keys.html", keys=list_keys(database()))


@blueprint.post("/<int:key_id>/revoke")
@requires(May.ADMIN)
def revoke(key_id: int) -> ResponseReturnValue:
    revoke_key(database(), key_id)
    flash("The key is revoked. It stops working everywhere within two seconds.")
    return redirect(url_for(".index"), 303)
