"""Reported means and pass rates over time, with their control limits."""

import datetime
from dataclasses import dataclass

import numpy as np

from equichain.report.control_limits import ControlLimits, mean_control, rate_control
from equichain.report.form_views import ProgramView


@dataclass(frozen=True, eq=False)
class Trend:
    """One statistic at each administration, oldest first. `cut` names a pass rate's cut."""

    what: str
    administrations: list[str]
    dates: list[datetime.date]
    control: ControlLimits
    cut: str | None = None


def trends(program: ProgramView) -> list[Trend]:
    """The mean score, and then each cut's pass rate, since the scale last started afresh."""
    plan = program.plan
    taken = {name: view for view in program.in_order for name in view.frequencies}
    names = [name for name in plan.timeline if name in taken]
    if not names:
        return []
    names = [name for name in names if taken[name].base == taken[names[-1]].base]
    dates = {name: plan.administrations[name].date for name in names}
    column = "reported" if all("reported" in view.columns for view in map(taken.__getitem__, names)) else "equated"
    moments = []
    for name in names:
        scores, counts = taken[name].columns[column], taken[name].frequencies[name]
        mean = np.average(scores, weights=counts)
        moments.append((mean, np.average((scores - mean) ** 2, weights=counts), counts.sum()))
    found = [Trend(f"Mean {column} score", names, list(dates.values()), mean_control(*np.array(moments).T))]
    decisions = {(each.cut, each.administration): each for view in program.in_order for each in view.result.decisions}
    for cut in dict.fromkeys(cut for cut, _ in decisions):
        if own := {name: decisions[cut, name] for name in names if (cut, name) in decisions}:
            control = rate_control(*np.array([(each.pass_rate, each.n, each.score) for each in own.values()]).T)
            found.append(Trend(f"Share reaching “{cut}”", list(own), [dates[name] for name in own], control, cut))
    return found
