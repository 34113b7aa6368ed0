"""When a deployment runs."""

import datetime
from zoneinfo import available_timezones

from cronsim import CronSim, CronSimError
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule

from equichain.errors import EquichainError, suggest

Schedule = CronSchedule | IntervalSchedule


def every(seconds: float) -> Schedule:
    return IntervalSchedule(interval=datetime.timedelta(seconds=seconds))


def cron(option: str, expression: str, timezone: str) -> Schedule:
    if timezone not in (zones := available_timezones()):
        raise EquichainError(f"--timezone: there is no zone '{timezone}'. {suggest(timezone, sorted(zones))}")
    try:
        schedule = CronSchedule(cron=expression, timezone=timezone)
    except ValueError:
        raise EquichainError(
            f"{option}: '{expression}' is not a cron expression. "
            "Give minute, hour, day, month and weekday, as in '0 6 * * *'."
        ) from None
    if not _ever_comes(expression):
        raise EquichainError(f"{option}: '{expression}' never comes. Check its day and month.")
    return schedule


def _ever_comes(expression: str) -> bool:
    """Prefect accepts 30 February, and would then never run anything."""
    try:
        CronSim(expression, datetime.datetime.now())
    except CronSimError as error:
        return "day-of-month" not in str(error)
    return True


def describe(schedule: Schedule) -> str:
    if isinstance(schedule, CronSchedule):
        return f"at '{schedule.cron}' ({schedule.timezone})"
    return f"every {schedule.interval.total_seconds():g} seconds"
