"""What a request handler can reach."""

from typing import NamedTuple

from flask import current_app

from likelier.access.keys import KeyCache
from likelier.ingest.group_commit import LogWriter
from likelier.settings import Settings
from likelier.store import Database
from likelier.web.rate import RateLimit


class Services(NamedTuple):
    database: Database
    settings: Settings
    log_writer: LogWriter
    keys: KeyCache
    public_rate: RateLimit


def services() -> Services:
    found: Services = current_app.extensions["likelier"]
    return found


def database() -> Database:
    return services().database


def settings() -> Settings:
    return services().settings


def log_writer() -> LogWriter:
    return services().log_writer
