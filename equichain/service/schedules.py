"""When `serve` looks for news, and when it verifies the stores."""

import asyncio
import datetime
from zoneinfo import available_timezones

from prefect import schedules
from prefect.server.schemas.schedules import CronSchedule

from equichain.errors import EquichainError, suggest

Schedule = CronSchedule | int
"""A cron expression, or the seconds between ticks."""


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.UTC)


def cron(option: str, expression: str, timezone: str) -> CronSchedule:
    """Prefect's scheduler is the judge, except that it would take a sixth field as seconds."""
    if timezone not in (zones := available_timezones()):
        raise EquichainError(f"--timezone: there is no zone '{timezone}'. {suggest(timezone, sorted(zones))}")
    try:
        schedule = CronSchedule(cron=expression, timezone=timezone)
    except ValueError:
        schedule = None
    if not schedule or len(expression.split()) > 5:
        raise EquichainError(
            f"{option}: '{expression}' is not a cron expression of five fields. "
            "Give minute, hour, day, month and weekday, as in '0 6 * * *'."
        )
    try:
        next_tick(schedule, now())
    except ValueError:
        raise EquichainError(f"{option}: '{expression}' never comes. Check its day and month.") from None
    return schedule


def next_tick(schedule: Schedule, after: datetime.datetime) -> datetime.datetime:
    if isinstance(schedule, int):
        return after + datetime.timedelta(seconds=schedule)
    (tick,) = asyncio.run(schedule.get_dates(n=1, start=after + datetime.timedelta(seconds=1)))
    return datetime.datetime.fromtimestamp(tick.timestamp(), datetime.UTC)  # Prefect's own class can lose its zone.


def switch(schedule: Schedule, on: bool) -> schedules.Schedule:
    """Prefect's UI pauses a deployment by its schedule's switch, but a real schedule would start a process each time.

    So a program's schedule gives the time between ticks, and begins in the year 3000.
    """
    minutes = round((next_tick(schedule, first := next_tick(schedule, now())) - first).total_seconds() / 60) or 1
    return schedules.RRule(f"DTSTART:30000101T000000\nRRULE:FREQ=MINUTELY;INTERVAL={minutes}", active=on)


def describe(schedule: Schedule) -> str:
    return f"every {schedule} seconds" if isinstance(schedule, int) else f"at '{schedule.cron}' ({schedule.timezone})"
