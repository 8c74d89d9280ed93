"""Shows a refused form again, with what was typed and each error at its field.

if request.method == "POST":
    with keeping_input():
        create(database(), request.form.get("name", ""))
        return redirect("/things", 303)
return render_form("things/new.html")
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import Response, g, make_response, render_template

from likelier.access.throttle import ThrottledError
from likelier.errors import ConflictError, InvalidError, MalformedError, TooLargeError


@contextmanager
def keeping_input() -> Iterator[None]:
    """Turns a refusal into errors for `render_form`, and goes on after the block."""
    try:
        yield
    except InvalidError as error:
        for problem in error.problems:
            refuse(problem.message, problem.field)
    except (MalformedError, TooLargeError) as error:
        refuse(str(error))
    except ConflictError as error:
        refuse(str(error), status=409)
    except ThrottledError as error:
        refuse(str(error), status=429)


def refuse(message: str, field: str = "", status: int = 422) -> None:
    """An error that no field on the page claims is shown above the page."""
    g.setdefault("field_errors", {}).setdefault(field, message)
    g.form_status = status


def render_form(template: str, **context: Any) -> Response:
    return make_response(render_template(template, **context), g.get("form_status", 200))
