from flask import Response

from likelier import clock
from likelier.protocols import growthbook
from likelier.web.api._vendors import vendor_blueprint, with_etag
from likelier.web.context import log_writer
from likelier.web.guard import checks_own_key
from likelier.web.senders import sender_in_url

blueprint = vendor_blueprint(
    "api_growthbook", "/api", lambda _, status, message: {"status": status, "error": message}
)


@blueprint.get("/features/<key>")
@checks_own_key
def features(key: str) -> Response:
    sender_in_url(key)
    payload = growthbook.features(log_writer().experiments(), clock.now())
    return with_etag(Response(payload, content_type="application/json"))
