from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from likelier.errors import InvalidError
from likelier.reports import cron


def runs(expression, zone, after, count):
    """Each counted from just after the one before, as the scheduler does."""
    found, moment = [], datetime.fromisoformat(after).replace(tzinfo=UTC)
    for _ in range(count):
        found += cron.next_runs(expression, zone, moment, 1)
        moment = found[-1] + timedelta(seconds=1)
    return [run.astimezone(ZoneInfo(zone)) for run in found]


@pytest.mark.parametrize(
    ("weekdays", "names"),
    [
        ("1-5", "Mon Tue Wed Thu Fri"),
        ("0", "Sun"),
        ("7", "Sun"),
        ("sat,1", "Mon Sat"),
        ("SAT-SUN", "Sat Sun"),
    ],
)
def test_weekday_numbers_mean_what_they_mean_in_crontab(weekdays, names):
    found = runs(f"0 8 * * {weekdays}", "UTC", "2027-01-04", len(names.split()))
    assert " ".join(f"{run:%a}" for run in found) == names


def test_day_of_month_or_weekday_is_enough():
    assert [run.day for run in runs("0 8 13 * 5", "UTC", "2027-01-04", 3)] == [8, 13, 15]


def test_a_skipped_time_fires_at_the_change_and_a_repeated_one_once():
    spring = runs("30 2 * * *", "Europe/Berlin", "2027-03-27", 3)
    assert [f"{run:%d %H:%M}" for run in spring] == ["27 02:30", "28 03:00", "29 02:30"]
    autumn = runs("30 2 * * *", "Europe/Berlin", "2027-10-30", 3)
    assert [f"{run:%d %H:%M}" for run in autumn] == ["30 02:30", "31 02:30", "01 02:30"]


def test_a_late_report_in_the_repeated_hour_is_not_doubled():
    (run,) = runs("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10", 1)
    assert f"{run:%m-%d %H:%M}" == "11-01 02:30"


@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "America/Havana", "America/Santiago", "Australia/Lord_Howe"]
)
@pytest.mark.parametrize(("expression", "daily"), [("15 2 * * *", 1), ("0 */2 * * *", 12)])
def test_every_day_of_a_year_has_the_same_number_of_runs(zone, expression, daily):
    days = [run.date() for run in runs(expression, zone, "2027-01-01", 365 * daily)]
    assert {days.count(day) for day in sorted(set(days))[1:-1]} == {daily}


def test_hourly_stays_hourly_through_a_change():
    found = [run.timestamp() for run in runs("@hourly", "Europe/Berlin", "2027-10-30T22:00", 6)]
    assert found == [found[0] + 3600 * hour for hour in range(6)]


@pytest.mark.parametrize(
    ("expression", "zone", "cause"),
    [
        ("0 8 * *", "UTC", "five fields"),
        ("* * * * * *", "UTC", "five fields"),
        ("61 8 * * *", "UTC", "bad minute"),
        ("0 8 * * 8", "UTC", "bad day-of-week"),
        ("0 8 30 2 *", "UTC", "bad day-of-month"),
        ("0 8 */30 2 1#5", "UTC", "never comes"),
        ("0 8 * * *", "Mars/Olympus", "IANA"),
        ("0 8 * * *", "Europe", "IANA"),
    ],
)
def test_bad_times_are_refused_with_the_cause(expression, zone, cause):
    with pytest.raises(InvalidError, match=cause):
        cron.check(expression, zone)
