"""Objects, the log and the codec."""

import datetime
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from equichain.equating.curves import Curve
from equichain.equating.scales import ScoreScale
from equichain.errors import PlanError, StoreError
from equichain.storage import log
from equichain.storage.codec import get_result, put_result, value_digest
from equichain.storage.parquet import get_table, put_table
from equichain.storage.records import Register
from equichain.storage.references import dumps
from equichain.storage.store import MARKER, Damage, Store
from tests.support.projects import drafted


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


def add(store, count):
    for _ in range(count):
        log.append(store, log.latest(store), "score", {})


def test_opening_a_store_writes_nothing(store, tmp_path):
    assert log.latest(store) is None
    assert not (tmp_path / "store").exists()


def test_a_file_is_not_a_store(tmp_path):
    (tmp_path / "store").write_text("")
    with pytest.raises(PlanError, match="is a file"):
        Store(str(tmp_path / "store"))


def test_a_newer_store_or_record_is_refused(store):
    ref = store.write(dumps({"kind": "register", "format": 3}), "json")
    with pytest.raises(StoreError, match="newer Equichain"):
        store.get(ref, Register)
    store.files.replace(MARKER, json.dumps({"format": 3}).encode())
    with pytest.raises(StoreError, match=r"format 3.*Upgrade"):
        Store(store.location)


def test_a_record_with_an_unknown_field_still_opens(store):
    ref = store.write(dumps({"kind": "register", "format": 1, "versions": {}, "later": 1}), "json")
    assert store.get(ref, Register) == Register()


def test_a_damaged_object_is_never_used_and_is_healed_by_writing_it_again(store):
    ref = put_table(store, {"x": np.arange(3.0)})
    content = store.read(ref)
    store.files.replace(ref.path, content[:20] + bytes([content[20] ^ 1]) + content[21:])
    with pytest.raises(Damage, match=f"{ref.name} is damaged"):
        get_table(store, ref)
    put_table(store, {"x": np.arange(3.0)})
    assert get_table(store, ref)["x"].tolist() == [0, 1, 2]


def test_of_writers_after_one_entry_exactly_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda k: log.append(store, None, "score", {"writer": k}), range(8)))
    assert [entry for entry in won if entry] == [log.latest(store)]
    assert store.files.list("tmp") == []


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_log_that_has_lost_any_entry_is_refused(store, number):
    add(store, 3)
    (store.files.root / log.slot(number)).unlink()
    with pytest.raises(Damage, match=f"{log.slot(number)} is missing"):
        log.latest(store)


def test_a_log_whose_end_points_back_is_refused(store):
    add(store, 2)
    store.files.replace(log.slot(2), store.files.read(log.slot(1)))
    with pytest.raises(Damage, match=r"not the entry that head\.json names"):
        log.latest(store)
    (store.files.root / log.HEAD).unlink()
    with pytest.raises(Damage, match="points to entry 1"):
        log.latest(store)


def test_a_head_that_lags_is_harmless(store):
    add(store, 3)
    store.files.replace(log.HEAD, store.files.read(log.slot(1)))
    assert [entry.number for _, entry in log.entries(store, log.latest(store))] == [3, 2, 1]


def test_every_object_can_be_reached_from_the_log(tmp_path):
    office = drafted(tmp_path)
    office.publish("F2")
    history = office.history()
    head, _ = next(log.entries(history.store, history.entry))
    assert {ref.path for ref, _ in history.store.walk(head)} == set(history.store.files.list("objects"))


NUMBERS = arrays.arrays(st.sampled_from(["float64", "bool", "int32"]), arrays.array_shapes(min_dims=0, min_side=0))
KEYS = st.sampled_from(["$ref", "$type", "$map", "$array"]) | st.text(max_size=3)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.dates()
VALUES = st.recursive(
    SCALARS | NUMBERS | st.builds(Curve, st.just(ScoreScale(0.0, 4.0)), NUMBERS),
    lambda inner: st.tuples(inner, inner) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


def plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype.kind, value.shape, repr(value.tolist())
    if isinstance(value, Curve):
        return value.scale, plain(value.values)
    if isinstance(value, dict):
        return [(key, plain(each)) for key, each in value.items()]
    return tuple(map(plain, value)) if isinstance(value, tuple) else repr(value)


@given(VALUES)
def test_a_result_comes_back_as_it_went_in(tmp_path_factory, value):
    location = str(tmp_path_factory.getbasetemp() / "codec")
    ref = put_result(Store(location), value)["json"]
    restored = get_result(Store(location), ref)
    assert plain(restored) == plain(value)
    assert value_digest(restored) == value_digest(value)


def test_only_listed_types_are_stored_or_built(store):
    @dataclass
    class Stranger:
        day: datetime.date

    with pytest.raises(TypeError, match="Stranger"):
        put_result(store, Stranger(datetime.date.min))
    ref = store.write(dumps({"kind": "result", "value": {"$type": "Stranger"}, "arrays": None}), "json")
    with pytest.raises(StoreError, match="does not know"):
        get_result(store, ref)
