"""The schema, one module for each job's tables."""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData

from likelier.store.tables.columns import metadata


def all_tables() -> MetaData:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return metadata
