from functools import partial
from typing import Any

from flask import Blueprint, flash, redirect, render_template, request, url_for
from werkzeug import Response

from likelier.access.roles import May
from likelier.delivery import courier, destinations, outbox
from likelier.errors import ConflictError
from likelier.web.context import database
from likelier.web.forms import keeping_input, render_form
from likelier.web.guard import requires
from likelier.web.pages._paging import paged
from likelier.web.pages._typed import Typed, given

blueprint = Blueprint("destinations", __name__, url_prefix="/reports/destinations")


@blueprint.get("")
@requires(May.ADMIN)
def index() -> str:
    return render_template(
        "reports/destinations.html",
        destinations=destinations.every(database()),
        **paged("deliveries", partial(outbox.latest, database())),
    )


@blueprint.route("/new", methods=["GET", "POST"])
@requires(May.ADMIN)
def new() -> Response:
    if request.method == "POST":
        with keeping_input(), Typed(request.form) as typed:
            made = destinations.create(database(), _fields(typed) | given(kind=typed.text("kind")))
            if made.secret:
                # Shown in this answer, since a redirect would have to carry it in the cookie.
                return render_form("reports/signing_secret.html", destination=made)
            return _back("The destination was added. Send it a test to be sure.")
    blank = destinations.NewDestination(name="", url="")
    return render_form("reports/destination_form.html", destination=blank, saved=False)


@blueprint.route("/<int:destination_id>", methods=["GET", "POST"])
@requires(May.ADMIN)
def edit(destination_id: int) -> Response:
    destination = destinations.get(database(), destination_id)
    if request.method == "POST":
        with keeping_input(), Typed(request.form) as typed:
            destinations.edit(database(), destination_id, _fields(typed))
            return _back("The destination was saved.")
    return render_form("reports/destination_form.html", destination=destination, saved=True)


@blueprint.post("/<int:destination_id>/delete")
@requires(May.ADMIN)
def remove(destination_id: int) -> Response:
    destinations.remove(database(), destination_id)
    return _back("The destination was deleted.")


@blueprint.post("/<int:destination_id>/test")
@requires(May.ADMIN)
def test(destination_id: int) -> Response:
    delivery = courier.send_test(database(), destination_id)
    if delivery.error:
        return _back(f"The test to {delivery.destination} failed. {delivery.error}.", "error")
    return _back(f"The test was sent to {delivery.destination}.")


@blueprint.post("/deliveries/<delivery_id>/retry")
@requires(May.ADMIN)
def retry(delivery_id: str) -> Response:
    try:
        outbox.retry(database(), delivery_id)
    except ConflictError as error:
        return _back(str(error), "error")
    return _back("It will be tried again in a moment.")


def _fields(typed: Typed) -> dict[str, Any]:
    ticked = {news: news in request.form for news in ("reports", "alerts", "flags")}
    texts = given(url=typed.text("url"), secret=typed.text("secret"))
    return {"name": typed.text("name"), "enabled": "off" not in request.form, **ticked, **texts}


def _back(message: str, kind: str = "success") -> Response:
    flash(message, kind)
    return redirect(url_for(".index"), 303)
