"""Puts the application together."""

import pkgutil
from importlib import import_module
from importlib.resources import files

from flask import Flask
from jinja2 import StrictUndefined

from likelier.access.keys import KeyCache
from likelier.ingest.group_commit import LogWriter
from likelier.settings import Settings
from likelier.store import Database
from likelier.web import api, pages, problems, security, shortcut
from likelier.web.bodies import MAX_SMALL_BODY
from likelier.web.context import Services
from likelier.web.rate import RateLimit


def create_app(database: Database, settings: Settings, *, simulated: bool = False) -> Flask:
    templates = files("likelier.templates")
    app = Flask("likelier", template_folder=str(templates), static_folder=str(templates / "static"))
    app.config.update(MAX_CONTENT_LENGTH=MAX_SMALL_BODY, SIMULATED=simulated)
    app.jinja_env.undefined = StrictUndefined
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    services = app.extensions["likelier"] = Services(
        database, settings, LogWriter(database), KeyCache(database), RateLimit(settings.public_rate)
    )
    for package in (api, pages):
        for module in pkgutil.iter_modules(package.__path__):
            if not module.name.startswith("_"):
                app.register_blueprint(import_module(f"{package.__name__}.{module.name}").blueprint)
    problems.install(app)
    security.install(app, services)
    shortcut.install(app, services)
    return app
