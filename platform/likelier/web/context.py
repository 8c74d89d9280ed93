"""What a request handler can reach."""

from typing import NamedTuple

from flask import current_app

from likelier.ingest.intake import Intake
from likelier.settings import Settings
from likelier.store import Database


class Services(NamedTuple):
    database: Database
    settings: Settings
    intake: Intake


def _services() -> Services:
    services: Services = current_app.extensions["likelier"]
    return services


def database() -> Database:
    return _services().database


def settings() -> Settings:
    return _services().settings


def intake() -> Intake:
    return _services().intake
