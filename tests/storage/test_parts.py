"""Long lists and mappings are stored in parts, unseen by those who read the records."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from equichain.audit.export import export
from equichain.audit.package import open_package
from equichain.audit.verify import verify
from equichain.errors import StoreError
from equichain.storage import log, parts
from equichain.storage.codec import Result
from equichain.storage.records import Register
from equichain.storage.references import Ref, dumps, loads
from equichain.storage.store import Damage, Store, ref_of
from tests.support.arrivals import Desk


class InMemory(dict):
    location = "memory"
    read, replace, create = dict.get, dict.__setitem__, dict.__setitem__


def empty_store():
    files = InMemory({"other": b""})
    return Store(files.location, files), files


def named(number):
    return Ref.of(str(number).encode(), "json")


KEYS = st.sampled_from(["$parts", "entries", "kind"]) | st.text(max_size=3)
SIZES = st.sampled_from([0, 14, 15, 22, 61, 62, 80])
FILLER = "x" * 150
VALUES = st.recursive(
    st.none() | st.integers() | KEYS | st.builds(named, st.integers()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(KEYS, inner, max_size=3)
        | st.builds(lambda a, size, b: [a, *(f"{k}{FILLER}" for k in range(size)), b], inner, SIZES, inner)
        | st.builds(
            lambda a, size, b: a | {str(-k): FILLER for k in range(size)} | b,
            st.dictionaries(KEYS, inner, max_size=2),
            SIZES,
            st.dictionaries(KEYS, inner, max_size=2),
        )
    ),
    max_leaves=8,
)


@settings(max_examples=50, derandomize=True)
@given(VALUES)
def test_any_record_comes_back_whole_and_in_order(value):
    store, files = empty_store()
    ref = store.put(record := Result(value, None))
    assert ref == ref_of(record)
    assert dumps(Store("memory", files).get(ref, Result).value) == dumps(value)
    others = [name for name in files if name.startswith("objects/") and name != ref.path]
    assert store.sound(ref)
    for name in others[:: 1 + len(others) // 3]:
        content = files.pop(name)
        assert not store.sound(ref)
        files[name] = content


def test_adding_an_entry_or_changing_an_old_one_writes_little_however_many_there_are():
    def written(count, changed):
        store, files = empty_store()
        versions = {f"form {number}": [named(number)] for number in range(count)}
        store.put(Register(versions))
        before = sum(map(len, files.values()))
        store.put(Register(versions | {f"form {changed}": [named(-1)]}))
        return sum(map(len, files.values())) - before

    # Whole, these registers would take 10 KB, 100 KB and 500 KB.
    assert all(written(count, changed) < 5_000 for count in (100, 1000, 5000) for changed in (0, count - 9, count))


def test_a_damaged_part_is_never_used_and_is_healed_by_writing_the_record_again():
    store, files = empty_store()
    ref = store.put(register := Register({str(number): [named(number)] for number in range(100)}))
    part = next(parts.parts_in(loads(store.read(ref))))
    files[part.path] += b" "
    with pytest.raises(Damage, match=f"{part.name} is damaged"):
        Store("memory", files).get(ref, Register)
    store.put(register)
    assert Store("memory", files).get(ref, Register) == register


def test_a_part_that_is_named_over_and_over_cannot_fill_the_memory():
    store, _ = empty_store()
    part = {"kind": "part", "format": 2, "$parts": [], "entries": [0] * 1000}
    for _ in range(12):
        part |= {"$parts": [store.write(dumps(part), "json")] * 8, "entries": []}
    with pytest.raises(StoreError, match="far more memory"):
        parts.PartReader(store.read, max_repeated=10**6).joined({"value": part})


@pytest.fixture(scope="module")
def long_program(tmp_path_factory):
    """Two forms take turns for 11 windows. It gives the store's files before and after the last."""
    desk, sizes = Desk(tmp_path_factory.mktemp("long")), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "LONG_ENTRIES", 8)  # So that a short program will do.
        patch.setattr(parts, "LONG_BYTES", 0)
        for number in range(1, 10):
            desk.give("AB"[number % 2], f"2026-{number:02}-10", n=150)
            if number == 8:
                desk.sign("B", override=True)
            if number >= 8:
                desk.run()
                sizes.append(desk.stored_files())
        yield desk, sizes


def test_a_window_adds_no_copy_of_what_the_store_lists_already(long_program):
    _, sizes = long_program
    added = [
        json.loads(content) for path, content in sizes[1].items() if path not in sizes[0] and path.suffix == ".json"
    ]
    lists = json.dumps([record for record in added if record.get("kind") in ("setup", "snapshot")])
    assert "B_2026-09-10" in lists
    assert "A_2026-02-10" not in lists
    assert not any("A_2026-02-10" in record["entries"] for record in added if record.get("kind") == "part")


def test_damage_to_a_part_is_reported_with_what_it_affects_and_a_run_heals_it(long_program, tmp_path):
    desk = long_program[0].copy(tmp_path / "program")
    history = desk.history()
    stored = loads(history.store.read(history.snapshot.setup))
    part = stored["plan"]["administrations"]["$parts"][0]
    (desk.folder / "store" / part.path).write_bytes(b"{}")
    (problem,) = verify(history.store).problems
    assert problem.line.startswith(f"{part.path} (part of a stored plan) is damaged. It affects ")
    assert "form B version 1" in problem.affects
    with pytest.raises(Damage):
        desk.history().inputs.plan  # noqa: B018 - reading it is the test
    desk.run()
    assert verify(history.store).problems == []


def test_a_publication_that_is_dropped_from_a_long_register_is_found(tmp_path):
    store = Store(str(tmp_path / "store"))
    empty = store.write(dumps({"kind": "publication", "format": 2}), "json")
    register = Register({str(number): [empty] for number in range(70)})
    first = log.append(store, None, "publish", {}, register=store.put(register))
    assert verify(store).publications == 70
    log.append(
        store, first, "publish", {}, register=store.put(replace(register, versions=register.versions | {"3": []}))
    )
    assert [problem.affects for problem in verify(store).problems] == [("form 3",)]


def test_a_package_has_the_parts_that_it_needs_and_verifies(long_program, tmp_path):
    store = long_program[0].history().store
    export(store, out := tmp_path / "audit.zip")
    with open_package(out) as package:
        assert package.verify().problems == []
        held = [name for name in package.files.list("objects") if name.endswith(".json")]
        assert "part" in {json.loads(package.files.read(name))["kind"] for name in held}
