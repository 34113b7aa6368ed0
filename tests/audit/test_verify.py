"""`verify` finds every kind of damage in a store, and no command uses what is damaged."""

import shutil
from collections import defaultdict
from dataclasses import replace

import pytest

from equichain.audit.object_graph import ObjectGraph
from equichain.audit.verify import verify, verify_at
from equichain.errors import StoreError
from equichain.storage import log
from equichain.storage.history import History
from equichain.storage.records import Register
from equichain.storage.references import dumps
from tests.support.damage import CATALOGUE, command, contents, damage, deletion, edited_record, flipped_bit
from tests.support.damage import reported_problems as problems
from tests.support.story import shared_story


@pytest.fixture
def story(tmp_path_factory, tmp_path, monkeypatch):
    folder = shared_story(tmp_path_factory).copy(tmp_path / "program")
    monkeypatch.chdir(folder.path)
    return folder


def table_file(story, form, number):
    return story.path / "store" / History(story.store).published(form, number).errors.record.outputs["table"].path


def head(story):
    return story.store.pointer(log.HEAD).digest


def test_a_sound_store_verifies_and_is_left_as_it_was(story):
    before = contents(story.path)
    result = command("verify", "--head", head(story))
    objects = sum(name.startswith("store/objects/") for name in before)
    assert result.exit_code == 0
    assert f"{objects} objects and 6 publications" in result.stdout
    assert contents(story.path) == before


def test_a_damaged_store_is_left_as_it_was(story):
    damage(table_file(story, "B", 1), flipped_bit)
    before = contents(story.path)
    assert command("verify").exit_code == 4
    assert contents(story.path) == before


def test_a_moved_store_needs_nothing_else(story, tmp_path, monkeypatch):
    table = command("table", "C", "--format", "csv").stdout
    monkeypatch.chdir(tmp_path)
    shutil.move(story.path / "store", "archive")
    shutil.rmtree(story.path)
    assert problems("--store", "archive") == {}
    assert command("reproduce", "archive").exit_code == 0
    assert command("table", "C", "--format", "csv", "--store", "archive").stdout == table


def test_no_store_is_not_a_sound_store(tmp_path):
    assert command("verify", "--store", tmp_path).exit_code == 2
    assert command("verify", "--store", tmp_path, "--head", "0" * 64).exit_code == 4


@pytest.mark.parametrize("how", CATALOGUE)
def test_it_names_each_object_and_just_the_conversions_that_rest_on_it(story, how):
    history = History(story.store)
    superseded, latest = (history.published("C", number).errors.record.outputs["table"] for number in (1, 2))
    drafted = history.draft("G").data["G"].record.outputs["patterns"]
    for ref in (superseded, latest, drafted):
        damage(story.path / "store" / ref.path, how)
    assert problems() == {
        superseded.path: ["form C version 1"],
        latest.path: ["form C version 2", "form D version 1", "form E version 1"],
        drafted.path: ["the draft of form G"],
    }
    text = " ".join(command("verify").stdout.split())
    assert (
        f"{superseded.path} (the table from step 'errors C') is {'missing' if how is deletion else 'damaged'}" in text
    )


def found(root, name, how):
    before = damage(root / name, how)
    try:
        return any(problem.name == name for problem in verify_at(str(root)).problems)
    except StoreError as error:
        return "newer Equichain" in str(error)
    finally:
        (root / name).write_bytes(before)


def by_role(store):
    """The store's reachable objects, grouped by what they are for."""
    graph, groups = ObjectGraph(store.files), defaultdict(list)
    graph.visit([store.pointer(log.HEAD)])
    for ref in sorted(graph.seen):
        groups[graph.roles.get(ref, "the last entry").partition(" from ")[0], ref.is_json].append(ref.path)
    return groups


@pytest.mark.parametrize("how", CATALOGUE)
def test_damage_to_the_files_around_the_objects_is_found(story, how):
    names = ["equichain-store.json", log.slot(1), log.slot(4), log.slot(8)]
    names += [] if how is deletion else [log.HEAD, story.store.files.list("steps")[0]]
    assert [name for name in names if not found(story.path / "store", name, how)] == []


@pytest.mark.long
@pytest.mark.parametrize("how", CATALOGUE)
def test_damage_to_any_object_is_found(story, how):
    """The objects take the kinds of damage in turn."""
    names = [name for names in by_role(story.store).values() for name in names]
    assert len(names) > 250
    names = names[CATALOGUE.index(how) :: len(CATALOGUE)]
    assert [name for name in names if not found(story.path / "store", name, how)] == []


@pytest.mark.parametrize("number", [1, 4, 8])
def test_a_removed_log_entry_stops_every_command(story, number):
    (story.path / "store" / log.slot(number)).unlink()
    assert problems() == {log.slot(number): ["every conversion"]}
    for arguments in (["table", "B"], ["status"], ["export", "--out", "audit.zip"], ["reproduce"], ["lineage"]):
        assert command(*arguments).exit_code == 4


def test_only_a_kept_head_shows_that_the_end_of_the_log_was_cut_off(story):
    kept, earlier = head(story), story.store.pointer(log.slot(2)).digest
    for name in (log.slot(8), log.HEAD):
        (story.path / "store" / name).unlink()
    assert "only --head can show" in command("verify").stdout
    assert "is entry 2." in command("verify", "--head", earlier[:16].upper()).stdout
    assert list(problems("--head", kept)) == ["The log"]
    assert command("reproduce", "--head", kept).exit_code == 4
    assert command("verify", "--head", kept[:4]).exit_code == 2


@pytest.mark.parametrize("number", [2, 8])
def test_an_entry_that_was_edited_and_hashed_again_breaks_the_chain(story, number):
    store = story.store
    entry = next(entry for _, entry in log.entries(store, log.latest(store)) if entry.number == number)
    store.files.replace(log.slot(number), dumps(store.put(replace(entry, by="operator"))))
    assert list(problems()) == [log.slot(number)]


def test_an_entry_cannot_take_a_publication_back(story):
    store, history = story.store, History(story.store)
    versions = history.register.versions
    log.append(store, history.entry, "publish", {}, register=store.put(Register(versions | {"C": versions["C"][1:]})))
    assert problems() == {log.slot(9): ["form C"]}


def test_what_a_killed_run_leaves_is_no_damage_but_is_rehashed(story):
    store = story.store
    store.files.replace("tmp/unfinished", b"{")
    store.files.replace(log.HEAD, dumps(store.pointer(log.slot(7))))
    orphan = store.put(Register(kept={"A": {}}))
    assert verify(store).lines == []
    damage(story.path / "store" / orphan.path, flipped_bit)
    assert problems() == {orphan.path: []}
    result = command("reproduce")
    assert result.exit_code == 4
    assert "Reproduced 8 conversions" in result.stdout


def test_a_store_from_a_newer_version_is_refused(story):
    story.store.files.replace("equichain-store.json", b'{"format": 3}')
    for arguments in (["verify"], ["reproduce"], ["export", "--out", "audit.zip"], ["lineage"]):
        result = command(*arguments)
        assert result.exit_code == 4
        assert "Upgrade Equichain" in result.stderr


READERS = [
    ["table", "C", "--version", "1", "--format", "csv"],
    ["table", "E", "--format", "csv"],
    ["table", "G", "--format", "csv"],
    ["why", "E", "--format", "json"],
    ["compare", "D", "--format", "csv"],
    ["drift", "D", "--format", "csv"],
    ["diff", "C", "--format", "json"],
    ["log", "--format", "csv"],
    ["lineage"],
    ["reproduce", "--form", "C"],
    ["score", "E.csv", "--form", "E", "--format", "csv"],
]


@pytest.mark.long
def test_no_command_uses_a_damaged_object(story, tmp_path, monkeypatch):
    """Each kind of object in turn is edited throughout. A command then refuses, does without, or prints as before."""
    groups = by_role(story.store)
    monkeypatch.chdir(story.copy(tmp_path / "sound").path)
    sound = [command(*arguments) for arguments in READERS]
    assert [result.exit_code for result in sound] == [0] * len(READERS)
    assert len(groups) > 20
    for number, (role, names) in enumerate(groups.items()):
        folder = story.copy(tmp_path / str(number))
        monkeypatch.chdir(folder.path)
        for name in names:
            damage(folder.path / "store" / name, edited_record)
        exported = command("export", "--out", "audit.zip")
        assert exported.exit_code == 4 or command("verify", "audit.zip").exit_code == 0
        for arguments, before in zip(READERS, sound, strict=True):
            after = command(*arguments)
            refused = after.exit_code in (3, 4) and not after.stdout
            same = after.stdout.replace("outdated", "draft") == before.stdout
            from_the_files = "comes from the plan and its files" in after.stderr
            assert refused or same or from_the_files, (role, arguments, after.exit_code, after.stderr)
        shutil.rmtree(folder.path / "store")


@pytest.mark.parametrize("output", ["fit arrays", "estimate arrays"])
def test_a_new_form_is_not_chained_through_a_damaged_publication(story, output):
    version = History(story.store).published("D")
    step = version.record.fits["D -> B"] if output == "fit arrays" else version.record.steps["chain"]
    damage(story.path / "store" / story.store.json(step)["outputs"][output].path, edited_record)
    story.add_form("H", "E")
    with pytest.raises(StoreError, match="is damaged"):
        story.run()
    assert History(story.store).entry.number == 8
