"""Each clean administration's scores are released once."""

import pytest

from equichain.errors import DataError, PlanError
from equichain.flows.pending_work import pending_work
from equichain.pipeline.program_folders import require_programs
from equichain.publishing import release_record, scoring
from equichain.publishing.releasing import DueScores, Released, release_scores, withheld_lines
from tests.arrivals.test_holds_and_changes import BAD, give_misprinted_booklets
from tests.support.arrivals import Desk
from tests.support.outcomes import record_outcome

JANUARY, FEBRUARY = "A_2025-01-10", "A_2025-02-10"


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.plan["operations"] = {"scores": "released", "settle_seconds": 0}
    return desk


def release(desk):
    desk.run()
    return release_scores(desk.state())


def needs_run(desk):
    """Whether there is work to do, apart from telling of the program's state."""
    record_outcome(desk.path)
    return pending_work(require_programs(desk.folder, None)[0]).needs_run


def released(desk, name):
    return desk.folder / "released" / f"{name}.csv"


def test_scores_are_released_once_when_nothing_holds_them(desk, monkeypatch):
    monkeypatch.setattr(release_record, "PER_RECORD", 2)
    give_misprinted_booklets(desk)
    assert (release(desk), needs_run(desk)) == (Released(), False)
    desk.sign("A")
    assert needs_run(desk)
    assert release(desk) == Released({JANUARY: 300, FEBRUARY: 300})
    assert desk.command("regenerate", desk.file(JANUARY)).exit_code == 0
    assert released(desk, JANUARY).read_bytes() == desk.score(JANUARY).stdout_bytes
    assert (released(desk, JANUARY).stat().st_mode & 0o007, desk.state().unclaimed) == (0, {})
    released(desk, JANUARY).unlink()
    assert not needs_run(desk)
    desk.command("override", BAD, "--by", "me", "--reason", "Sound")
    assert needs_run(desk)
    assert (release(desk), needs_run(desk)) == (Released({BAD: 600}), False)
    assert sorted(path.stem for path in (desk.folder / "released").iterdir()) == [FEBRUARY, BAD]


def test_released_scores_are_never_replaced(desk):
    desk.sign("A")
    release(desk)
    first = released(desk, JANUARY).read_bytes()
    desk.write(JANUARY, desk.read(JANUARY)[1:])
    assert list(release(desk).withheld) == [JANUARY]
    desk.plan["scale"]["round"] = 20
    assert release(desk) == Released()
    desk.sign("A", supersede=True)
    assert (list(release(desk).withheld), needs_run(desk)) == ([JANUARY, FEBRUARY], False)
    assert released(desk, JANUARY).read_bytes() == first


def test_a_refused_file_stops_no_other_and_is_tried_again_when_it_changes(desk):
    desk.plan["data"] = {"exclude": [{"reason": "repeaters", "column": "attempt", "above": 1}]}
    sound = desk.read(JANUARY)
    desk.write(JANUARY, sound.assign(id=sound.id.mask(sound.attempt > 1)))
    desk.sign("A")
    with pytest.raises(DataError, match="has no id"):
        scoring.score(desk.state(), desk.file(JANUARY))
    done = release(desk)
    assert (list(done.scored), list(done.withheld), needs_run(desk)) == ([FEBRUARY], [JANUARY], False)
    assert withheld_lines(desk.state()) == [f"Withheld: the scores of {JANUARY}. {done.withheld[JANUARY]}"]
    desk.write(JANUARY, sound)
    assert (release(desk), withheld_lines(desk.state())) == (Released({JANUARY: 300}), [])


def test_a_run_that_stops_after_logging_is_finished_by_the_next(desk, monkeypatch):
    desk.sign("A")
    with monkeypatch.context() as patch:
        patch.setattr(DueScores, "_give_name", lambda *_: None)
        release(desk)
    head = desk.history().head
    assert (released(desk, JANUARY).exists(), needs_run(desk)) == (False, True)
    release(desk)
    assert (released(desk, JANUARY).exists(), desk.history().head) == (True, head)


def test_scores_wait_for_a_whole_file_and_stay_out_of_the_data(desk):
    desk.plan["operations"]["ready_suffix"] = ".done"
    desk.sign("A")
    assert (release(desk), bool(DueScores(desk.state()).arriving)) == (Released(), True)
    for folder in ("exports", "keys", "store/scores"):
        desk.plan["operations"]["scores"] = folder
        with pytest.raises(PlanError, match="a folder of its own"):
            release(desk)


def test_a_cut_that_changes_after_release_is_told(desk):
    desk.sign("A")
    release(desk)
    desk.plan["scale"]["cuts"] = {"pass": [{"score": 340}, {"score": 360, "from": "2025-02-01"}]}
    assert list(release(desk).withheld) == [FEBRUARY]
    assert f"Outdated: the scores of {FEBRUARY}" in desk.command("status").output
