"""Publishing: what it freezes, what stops it, and who wins a race."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from equichain.errors import HeldError, PlanError
from equichain.flows.order import current_state, run_steps
from equichain.pipeline import digests
from equichain.pipeline.stage_functions import Tasks
from equichain.publishing.signing import publish
from equichain.storage import log
from tests.support.projects import assert_same_table, drafted, redone


@pytest.fixture
def office(tmp_path):
    return drafted(tmp_path)


def test_publishing_freezes_the_form_and_what_it_rests_on_in_one_entry(office):
    draft = office.table("F2")
    assert [(each.form, each.version) for each in office.publish("F2")] == [("F1", 1), ("F2", 1)]
    history = office.history()
    assert [history.state(form) for form in history.forms] == ["published", "published", "draft"]
    assert (history.entry.number, history.entry.by) == (2, "psychometrician")
    assert history.entry.previous == history.store.pointer(log.slot(1))
    assert office.table("F2").equals(draft)
    assert office.state().recorded


def test_what_cannot_be_published_is_refused_with_its_cause(office):
    office.publish("F2")
    with pytest.raises(PlanError, match="version 1 by psychometrician"):
        office.publish("F2")
    with pytest.raises(PlanError, match="Did you mean 'F3'"):
        office.publish("f3")
    with pytest.raises(PlanError, match="--override needs a --reason"):
        office.publish("F3", override=True)
    with pytest.raises(PlanError, match="--reason must be"):
        office.publish("F3", "  ", supersede=True)
    office.plan["links"][1]["method"] = "levine"
    with pytest.raises(HeldError, match="equichain run"):
        office.publish("F3")
    office.add_form(arrived=False)
    with pytest.raises(PlanError, match="waiting for A4"):
        office.publish("F4")
    assert list(office.history().publications) == ["F1", "F2"]


def test_a_hold_anywhere_in_the_chain_needs_an_override_which_is_recorded(office):
    office.write("A2", office.read("A1").assign(V2_3=lambda frame: frame.V1_2))
    done = office.run()
    assert (done.of("F2"), office.history().state("F2")) == ("held", "held")
    with pytest.raises(HeldError, match=r"F2: .*same totals"):
        office.publish("F3")
    signed = {each.form: each for each in office.publish("F3", "checked with the vendor", override=True)}
    assert "same totals" in signed["F2"].overridden[0]
    assert office.run().holds == {}


def test_later_forms_chain_through_the_publication_whatever_code_runs(office, monkeypatch):
    office.plan["links"][1] |= {"method": "chained-equipercentile", "presmooth": {"degree": 3}}
    office.run()
    office.publish("F3")
    office.add_form()
    expected = office.evaluated("F4")
    monkeypatch.setattr(digests, "source_digest", lambda: "a later version")
    done = office.run()
    assert {step for step in redone(done) if step.split()[0] in ("link", "chain")} == {"link A4 -> A3", "chain F4"}
    assert done.holds == {}
    assert_same_table(office.table("F4"), expected)


def test_publishing_freezes_the_set_of_priors(office):
    office.plan["links"][1]["shrink"] = "hierarchical"
    office.run()
    office.publish("F3")
    rows = [f"found later,2000-01-01,40,40,{raw},{raw + 1},0.4" for raw in range(41)]
    (office.folder / "history.csv").write_text("\n".join(["equating,date,new_max,reference_max,raw,equated,se", *rows]))
    office.plan["collateral"] = [{"file": "history.csv"}]
    office.add_form(shrink="hierarchical")
    assert office.run().holds == {}
    assert office.history().current("F3").record.priors == {"A3 -> A2": ["A2 -> A1"]}
    assert set(office.history().current("F4").estimate.routes[0].shrinkage.priors) == {
        "found later",
        "A2 -> A1",
        "A3 -> A2",
    }
    office.add_late_records("A3")
    office.run()
    assert list(office.history().draft("F3").estimate.routes[0].shrinkage.priors) == ["A2 -> A1"]


def test_a_run_that_is_overtaken_by_a_publication_holds_the_form(office):
    rival = office.state()
    office.plan["links"][1]["method"] = "levine"

    def publish_meanwhile(step):
        publish(rival, "F3", "psychometrician")
        return step.run()

    assert list(run_steps(office.project(), Tasks(link=publish_meanwhile)).holds) == ["F3"]
    assert office.history().state("F3") == "held"


def test_a_run_in_between_does_not_stop_a_publication(office):
    found = office.state()
    office.plan["name"] = "Renamed"
    office.run()
    publish(found, "F3", "psychometrician")
    assert office.history().inputs.plan.name == "Renamed"
    assert office.history().state("F3") == "published"


def race(projects, act):
    """Each project in a process of its own, all released at once. Returns what each returned or raised."""
    context = multiprocessing.get_context("fork")
    barrier, outcomes = context.Barrier(len(projects)), context.SimpleQueue()

    def racer(number):
        try:
            outcomes.put((number, act(projects[number], number, barrier)))
        except HeldError as error:
            outcomes.put((number, str(error)))

    processes = [context.Process(target=racer, args=(number,)) for number in range(len(projects))]
    for process in processes:
        process.start()
    for process in processes:
        process.join(120)
    assert [process.exitcode for process in processes] == [0] * len(projects)
    return dict(outcomes.get() for _ in projects)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("supersede", [False, True])
def test_of_eight_processes_publishing_different_drafts_exactly_one_wins(office, supersede):
    if supersede:
        office.publish("F3")
    projects, tables = [], []
    for number in range(8):
        office.plan["links"][1]["weight"] = number / 8
        office.run()
        projects.append(office.project())
        tables.append(office.history().draft("F3").conversion.columns["equated"].tolist())

    def act(project, number, barrier):
        found = current_state(project)
        barrier.wait(120)
        return bool(publish(found, "F3", f"signer {number}", "a race", supersede=supersede))

    outcomes = race(projects, act)
    (winner,) = [number for number, outcome in outcomes.items() if outcome is True]
    assert sum(f"by signer {winner}" in str(outcome) for outcome in outcomes.values()) == 7
    assert len(set(map(tuple, tables))) == 8
    assert len(office.history().versions("F3")) == 1 + supersede
    assert office.table("F3").equated.tolist() == tables[winner]


def test_runs_at_once_leave_one_sound_state(office):
    office.add_form()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(run_steps, [office.project() for _ in range(3)]))
    history = office.history()
    assert history.entry.number == 2
    assert list(history.store.walk(history.store.pointer(log.slot(2))))
    assert_same_table(office.table("F4"), office.evaluated("F4"))
    assert office.state().recorded
