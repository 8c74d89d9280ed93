"""Plotly's script, from its installed package. Importing plotly itself would slow every start."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from flask import Blueprint, Response, request, url_for

from likelier.access.roles import May
from likelier.web.guard import requires

blueprint = Blueprint("chart_library", __name__)

_VERSION = version("plotly")


@blueprint.app_template_global()
def chart_library_url() -> str:
    """It names the version, so that a browser can keep its copy for good."""
    return url_for("chart_library.script", v=_VERSION)


@blueprint.get("/charts/plotly.min.js")
@requires(May.READ)
def script() -> Response:
    zipped = request.accept_encodings["gzip"] > 0
    response = Response(_zipped() if zipped else _source(), mimetype="text/javascript")
    if zipped:
        response.content_encoding = "gzip"
    response.vary.add("Accept-Encoding")
    response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
    return response


def _source() -> bytes:
    package = find_spec("plotly")
    assert package
    assert package.origin
    return Path(package.origin).with_name("package_data").joinpath("plotly.min.js").read_bytes()


@cache
def _zipped() -> bytes:
    return gzip.compress(_source(), compresslevel=4)
