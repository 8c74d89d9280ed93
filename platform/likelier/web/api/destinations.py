import msgspec
from flask import Blueprint, Response, url_for

from likelier.access.roles import May
from likelier.delivery import courier, destinations, outbox
from likelier.delivery.destinations import (
    CreatedDestination,
    Destination,
    DestinationEdit,
    NewDestination,
)
from likelier.delivery.outbox import Delivery
from likelier.web.api._slices import Slice
from likelier.web.bodies import created, json_response, read_fields, read_query
from likelier.web.context import database
from likelier.web.guard import requires
from likelier.web.openapi import documented

blueprint = Blueprint("api_destinations", __name__, url_prefix="/api/v1")


class DestinationList(msgspec.Struct):
    destinations: list[Destination]


class DeliveryQuery(Slice):
    status: outbox.Status | None = None


class DeliveryList(msgspec.Struct):
    deliveries: list[Delivery]


@blueprint.get("/destinations")
@requires(May.ADMIN)
@documented(DestinationList)
def index() -> Response:
    """List the destinations. No answer ever holds their URLs."""
    return json_response(DestinationList(destinations.every(database())))


@blueprint.post("/destinations")
@requires(May.ADMIN)
@documented(CreatedDestination, body=NewDestination, status=201)
def create() -> Response:
    """Add a webhook, or anything that Apprise can notify.

    If Likelier makes a webhook's signing secret, this answer is the only one to hold it.
    """
    destination = destinations.create(database(), read_fields())
    response = created(destination, url_for(".read", destination_id=destination.id))
    response.cache_control.no_store = True
    return response


@blueprint.get("/destinations/<int:destination_id>")
@requires(May.ADMIN)
@documented(Destination)
def read(destination_id: int) -> Response:
    """Read a destination."""
    return json_response(destinations.get(database(), destination_id))


@blueprint.patch("/destinations/<int:destination_id>")
@requires(May.ADMIN)
@documented(Destination, body=DestinationEdit)
def edit(destination_id: int) -> Response:
    """Edit a destination, replace its URL or secret, or switch it off or on."""
    return json_response(destinations.edit(database(), destination_id, read_fields()))


@blueprint.delete("/destinations/<int:destination_id>")
@requires(May.ADMIN)
@documented(status=204)
def remove(destination_id: int) -> Response:
    """Delete a destination, with its secrets and its deliveries."""
    destinations.remove(database(), destination_id)
    return Response(status=204)


@blueprint.post("/destinations/<int:destination_id>/test")
@requires(May.ADMIN)
@documented(Delivery)
def test(destination_id: int) -> Response:
    """Send a test, and wait to see how it ends.

    `status` is `sent`, or `failed` with the cause in `error`.
    """
    return json_response(courier.send_test(database(), destination_id))


@blueprint.get("/deliveries")
@requires(May.ADMIN)
@documented(DeliveryList, query=DeliveryQuery)
def deliveries() -> Response:
    """List what is in the outbox, and what left it in the last 90 days, newest first."""
    query = read_query(DeliveryQuery)
    found = outbox.latest(database(), query.limit, query.offset, status=query.status)
    return json_response(DeliveryList(found))


@blueprint.post("/deliveries/<delivery_id>/retry")
@requires(May.ADMIN)
@documented(Delivery)
def retry(delivery_id: str) -> Response:
    """Try a delivery again now, under the same id."""
    return json_response(outbox.retry(database(), delivery_id))
