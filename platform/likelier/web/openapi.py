"""The OpenAPI document, generated from the routes and the types that they take and return."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeVar

import msgspec
from flask import Flask

from likelier.web.problems import ProblemDocument

View = TypeVar("View", bound=Callable[..., Any])

_PATH_PARAMETER = re.compile(r"<(?:(\w+)(?:\([^)]*\))?:)?(\w+)>")


@dataclass(frozen=True)
class Operation:
    returns: Any = None  # the type of the JSON answer
    body: Any = None
    query: Any = None  # a struct with a field for each parameter
    status: int = 200
    also: Sequence[str] = ()  # further media types that it can answer with


def documented(
    returns: Any = None,
    *,
    body: Any = None,
    query: Any = None,
    status: int = 200,
    also: Sequence[str] = (),
) -> Callable[[View], View]:
    """Puts a route in the document. Its docstring is the summary and the description."""

    def mark(view: View) -> View:
        view.__dict__["operation"] = Operation(returns, body, query, status, also)
        return view

    return mark


def edit_of(kind: type[msgspec.Struct], name: str, **more: Any) -> type[msgspec.Struct]:
    """For the document: the same fields and these further ones, of which any may be left out."""
    types = {field.name: field.type for field in msgspec.structs.fields(kind)} | more
    fields = [(field, of | msgspec.UnsetType, msgspec.UNSET) for field, of in types.items()]
    return msgspec.defstruct(name, fields, forbid_unknown_fields=True)


def document(app: Flask) -> dict[str, Any]:
    routes = list(_routes(app))
    types = [ProblemDocument]
    types += [kind for *_, op in routes for kind in (op.returns, op.body, op.query) if kind]
    refs, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, refs, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for path, method, endpoint, operation in routes:
        described = _describe(app, path, endpoint, operation, schemas, components)
        paths.setdefault(_PATH_PARAMETER.sub(r"{\2}", path), {})[method.lower()] = described
    return {
        "openapi": "3.1.0",
        "info": {"title": "Likelier", "version": version("likelier")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{"key": []}],
    }


def _routes(app: Flask) -> Iterator[tuple[str, str, str, Operation]]:
    for rule in app.url_map.iter_rules():
        if operation := getattr(app.view_functions[rule.endpoint], "operation", None):
            for method in sorted((rule.methods or set()) - {"HEAD", "OPTIONS"}):
                yield rule.rule, method, rule.endpoint, operation


def _describe(
    app: Flask,
    path: str,
    endpoint: str,
    operation: Operation,
    schemas: dict[Any, Any],
    components: dict[str, Any],
) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(app.view_functions[endpoint]) or "").partition("\n\n")
    parameters = [
        {
            "name": name,
            "in": "path",
            "required": True,
            "schema": {"type": "integer" if converter == "int" else "string"},
        }
        for converter, name in _PATH_PARAMETER.findall(path)
    ]
    if operation.query:
        query = components[schemas[operation.query]["$ref"].rpartition("/")[2]]
        parameters += [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    content: dict[str, Any] = {media: {} for media in operation.also}
    if operation.returns:
        content["application/json"] = {"schema": schemas[operation.returns]}
    problem = {"application/problem+json": {"schema": schemas[ProblemDocument]}}
    described = {
        "operationId": endpoint.replace(".", "_"),
        "tags": [endpoint.partition(".")[0].removeprefix("api_")],
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "responses": {
            str(operation.status): {
                "description": HTTPStatus(operation.status).phrase,
                "content": content,
            },
            "default": {"description": "Refused, with the cause", "content": problem},
        },
    }
    if operation.body:
        body = {"application/json": {"schema": schemas[operation.body]}}
        described["requestBody"] = {"required": True, "content": body}
    return described
