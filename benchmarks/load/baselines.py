"""What ingest is held against: a route that does nothing, and the plainest ways to store events.

`python -m benchmarks.load.baselines --port N --workers N` serves the routes on granian.
"""

import argparse
import os
import time
from typing import Any

from flask import Flask, request
from granian import Granian
from granian.constants import Interfaces
from sqlalchemy import BigInteger, Engine, UniqueConstraint, create_engine, event
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from benchmarks.load.wrk import random_unit


class Base(DeclarativeBase):
    pass


class PlainEvent(Base):
    __tablename__ = "plain_events"
    __table_args__ = (UniqueConstraint("unit", "experiment"),)
    id: Mapped[int] = mapped_column(primary_key=True)
    type: Mapped[str]
    experiment: Mapped[str]
    variant: Mapped[str]
    unit: Mapped[str]
    time: Mapped[int] = mapped_column(BigInteger)


def plain_engine(url: str) -> Engine:
    """As durable as Likelier, and on SQLite with a write-ahead log too."""
    if not url.startswith("sqlite"):
        return create_engine(url)
    engine = create_engine(url, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")

    return engine


def bulk_insert(engine: Engine, number: int) -> float:
    """Inserts new units in one transaction, straight through the driver. Returns the seconds."""
    now = time.time_ns() // 1000
    rows = [("exposure", "load", "A", random_unit(), now) for _ in range(number)]
    insert = "INSERT INTO plain_events (type, experiment, variant, unit, time)"
    start = time.perf_counter()
    with engine.begin() as connection:
        if engine.name == "sqlite":
            connection.exec_driver_sql(f"{insert} VALUES (?, ?, ?, ?, ?)", rows)
        else:
            arrays = "%s::text[], %s::text[], %s::text[], %s::text[], %s::bigint[]"
            columns = tuple(map(list, zip(*rows, strict=True)))
            connection.exec_driver_sql(f"{insert} SELECT * FROM unnest({arrays})", columns)
    return time.perf_counter() - start


def create_app() -> Flask:
    app = Flask(__name__)
    engine = plain_engine(os.environ["LIKELIER_DATABASE_URL"])

    @app.get("/healthz")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/bare")
    def bare() -> dict[str, Any]:
        return {"accepted": 1, "unit": request.get_json()["unit"]}

    @app.post("/orm")
    def orm() -> dict[str, Any]:
        with Session(engine) as session:
            session.add(PlainEvent(**request.get_json(), time=time.time_ns() // 1000))
            session.commit()
        return {"accepted": 1}

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for option in ("--port", "--workers", "--threads"):
        parser.add_argument(option, type=int, required=True)
    given = parser.parse_args()
    Granian(
        "benchmarks.load.baselines:create_app",
        factory=True,
        interface=Interfaces.WSGI,
        port=given.port,
        workers=given.workers,
        blocking_threads=given.threads,
    ).serve()
