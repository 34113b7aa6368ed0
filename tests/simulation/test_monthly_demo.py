"""The demo's second program does what the demo says that it will."""

import pytest

from equichain.flows.order import run_steps
from equichain.pipeline.project import open_project
from equichain.simulation.item_demos import LEAK, SOUND, write_monthly_demo


@pytest.mark.long
def test_a_dropped_form_is_linked_and_the_leak_is_held(tmp_path):
    plan = write_monthly_demo(tmp_path / "monthly")

    def run_after_dropping(name):
        (plan.parent / "inbox" / name).rename(plan.parent / "exports" / name)
        write_monthly_demo(plan.parent)
        assert not (plan.parent / "inbox" / name).exists()
        return run_steps(open_project(plan))

    state = run_after_dropping(SOUND)
    assert (state.plan.references["C"], list(state.holds), list(state.held_administrations.reasons)) == (["B"], [], [])
    assert (state.plan.forms["C"].max, len(state.plan.forms["C"].unscored)) == (60, 5)
    state = run_after_dropping(LEAK)
    assert (list(state.holds), list(state.held_administrations.reasons)) == ([], [LEAK.removesuffix(".csv")])
