"""When a cron expression fires in a time zone."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from likelier import clock
from likelier.errors import InvalidError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_FIELDS = "minute, hour, day of month, month and weekday"


@cache
def zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def check(cron: str, timezone: str) -> None:
    if timezone not in zones():
        raise InvalidError.at("timezone", "must be an IANA name, such as Europe/Berlin or UTC")
    if len(_fields(cron)) != 5:
        raise InvalidError.at("cron", f"needs five fields: {_FIELDS}")
    try:
        runs = next_runs(cron, timezone, clock.now(), 1)
    except CronSimError as error:
        raise InvalidError.at("cron", f"has a {str(error).lower()}") from None
    if not runs:
        raise InvalidError.at("cron", "names a day that never comes")


def next_runs(cron: str, timezone: str, after: datetime, count: int) -> list[datetime]:
    return list(islice(_runs(cron, timezone, after), count))


def in_words(cron: str) -> str:
    return CronSim(" ".join(_fields(cron)), clock.now()).explain()


def _fields(cron: str) -> list[str]:
    cron = cron.strip().lower()
    # To cronsim Sunday's name is 0, so that "sat-sun" would run backwards.
    return re.sub(r"(?<!sun)-sun", "-7", _NICKNAMES.get(cron, cron)).split()


def _runs(cron: str, timezone: str, after: datetime) -> Iterator[datetime]:
    minute, hour, *days = _fields(cron)
    # cronsim fires a time that the clocks skip at the change, and one that they repeat once, but
    # only if neither field starts with a star. What runs every hour needs no such care.
    if hour != "*":
        minute, hour = minute.replace("*", "0-59"), hour.replace("*", "0-23")
    for local in CronSim(" ".join([minute, hour, *days]), after.astimezone(ZoneInfo(timezone))):
        # Started in a repeated hour, it offers that hour's first pass, which is over.
        if (run := local.astimezone(UTC)) > after:
            yield run
