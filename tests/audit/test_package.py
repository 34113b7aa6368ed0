"""What `export` writes, and what `verify` and `reproduce` make of a package that has been changed."""

import csv
import io
import os
import tomllib
import tracemalloc
import zipfile
from collections import Counter

import bagit
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from equichain.audit.archives import Archive, open_archive
from equichain.audit.bag import Bag, bagged
from equichain.audit.export import export
from equichain.audit.package import Package, open_package
from equichain.audit.readable import _safe
from equichain.errors import StoreError
from equichain.storage.codec import Result, get_result
from equichain.storage.history import History
from equichain.storage.parquet import get_table, put_table
from equichain.storage.references import Ref, dumps, sha256
from equichain.storage.store import Store
from tests.support.damage import CATALOGUE, command, contents, damage, flipped_bit
from tests.support.damage import reported_problems as problems
from tests.support.story import CONVERSIONS, shared_story


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("package") / "audit.zip"
    assert command("export", "--out", path, "--store", shared_story(tmp_path_factory).path / "store").exit_code == 0
    return path


@pytest.fixture
def story(tmp_path_factory):
    return shared_story(tmp_path_factory)


@pytest.fixture
def files(exported):
    with zipfile.ZipFile(exported) as zipped:
        return {name.removeprefix("audit/"): zipped.read(name) for name in zipped.namelist()}


def zipped(path, files, top="audit/"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            if content is not None:
                archive.writestr(top + name, content)
    return path


def rebagged(files, **labels):
    """With manifests that fit again, as someone who meant the change would leave it."""
    info = dict(line.split(": ", 1) for line in files["bag-info.txt"].decode().splitlines()) | labels
    payload = [(name[5:], content) for name, content in files.items() if name.startswith("data/") and content]
    return dict(bagged(payload, info))


def rows(files, name):
    return list(csv.DictReader(io.StringIO(files[f"data/{name}"].decode())))


def test_the_bagit_library_accepts_it(exported, tmp_path):
    zipfile.ZipFile(exported).extractall(tmp_path)
    bag = bagit.Bag(str(tmp_path / "audit"))
    assert bag.validate()
    assert bag.info["External-Description"].startswith("CONFIDENTIAL")
    assert (tmp_path / "audit/data/README.txt").read_text().startswith("CONFIDENTIAL")
    assert problems(tmp_path / "audit") == {}


def test_it_can_be_read_without_equichain(files, story):
    listed = rows(files, "conversions.csv")
    assert sorted((row["form"], int(row["version"] or 0) or None) for row in listed) == CONVERSIONS
    assert {row["by"] for row in listed if row["version"]} == {"psychometrician"}
    assert all(f"numpy {np.__version__}" in row["software"] for row in listed)
    printed = command("table", "C", "--version", 1, "--format", "csv", "--store", story.path / "store").stdout
    assert files["data/conversions/C-v1.csv"].decode() == printed
    assert [row["action"] for row in rows(files, "log.csv")].count("keep") == 1
    assert {row["administration"] for row in rows(files, "validation.csv")} == set("ABCDEFG")
    assert tomllib.loads(files["data/equating.toml"].decode())["links"][0]["method"] == "tucker"

    rests_on = {row["name"]: row["file"] for row in rows(files, "lineage.csv") if "C-v2" in row["conversion"]}
    assert rests_on["C"] != next(row["file"] for row in rows(files, "lineage.csv") if row["name"] == "C")
    counted = {(float(row["score: total"]), float(row["score: W"])): 0 for row in rows(files, rests_on["C"])}
    for row in rows(files, rests_on["C"]):
        counted[float(row["score: total"]), float(row["score: W"])] += int(row["examinees"])
    assert counted == Counter(zip(story.read("C").total, story.read("C").W, strict=True))


def test_its_csv_files_are_enough_to_equate_from(files):
    samples = {
        row["name"]: pd.read_csv(io.BytesIO(files[f"data/{row['file']}"]))
        for row in rows(files, "lineage.csv")
        if "B-v1" in row["conversion"] and row["rests_on"] == "administration"
    }
    new, old = (each.loc[each.index.repeat(each.examinees)] for each in (samples["B"], samples["A"]))
    slopes = [np.polyfit(each["score: V"], each["score: total"], 1)[0] for each in (new, old)]
    gap = new["score: V"].mean() - old["score: V"].mean()
    means = new["score: total"].mean() - slopes[0] * gap / 2, old["score: total"].mean() + slopes[1] * gap / 2
    table = pd.read_csv(io.BytesIO(files["data/conversions/B-v1.csv"]))
    assert np.interp(means[0], table.raw, table.equated) == pytest.approx(means[1], abs=1e-9)


def test_it_has_no_rows_of_examinees_and_no_fits(files, story):
    version = History(story.store).published("C")
    fit = story.store.json(version.record.fits["C -> B"])["outputs"]
    left_out = [version.data["C"].record.outputs["examinees"], version.chain.record.outputs["estimate"], *fit.values()]
    assert f"data/records/{version.data['C'].record.outputs['patterns'].path}" in files
    assert not any(f"data/records/{ref.path}" in files for ref in left_out)


def test_export_overwrites_nothing_unasked(story, tmp_path):
    store, out = story.path / "store", tmp_path / "audit.zip"
    out.write_text("earlier")
    assert command("export", "--out", out, "--store", store).exit_code == 2
    assert command("export", "--out", tmp_path, "--force", "--store", store).exit_code == 2
    assert command("export", "--out", tmp_path / "absent/audit.zip", "--store", store).exit_code == 2
    assert command("export", "--out", tmp_path / "new.zip", "--store", tmp_path / "absent").exit_code == 2
    assert contents(tmp_path) == {"audit.zip": b"earlier"}
    assert command("export", "--out", out, "--force", "--store", store).exit_code == 0
    assert out.stat().st_mode & 0o077 == 0 or os.name == "nt"
    assert command("export", "--out", tmp_path / "folder", "--store", store).exit_code == 0
    assert bagit.Bag(str(tmp_path / "folder")).validate()


def test_a_damaged_store_leaves_no_package(story, tmp_path):
    folder = story.copy(tmp_path / "program")
    damage(
        folder.path / "store" / History(folder.store).published("C", 1).errors.record.outputs["table"].path,
        flipped_bit,
    )
    with pytest.raises(StoreError, match="is damaged"):
        export(folder.store, tmp_path / "audit.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["program"]


def some_files(files, story):
    table = History(story.store).published("C", 1).errors.record.outputs["table"]
    tags = [name for name in files if not name.startswith("data/")]
    return [*tags, "data/conversions/C-v1.csv", "data/records/log/00000004.json", f"data/records/{table.path}"]


@pytest.mark.parametrize("how", CATALOGUE)
def test_damage_is_found_and_nothing_is_reproduced(files, story, tmp_path, how):
    for name in some_files(files, story):
        path = zipped(tmp_path / "audit.zip", files | {name: how(files[name])})
        found = problems(path)
        assert name in found or (name.startswith("tag") and found)
        if name.startswith("data/") and "log" not in name:
            assert found == {name: ["form C version 1"]}
    result = command("reproduce", path)
    assert (result.exit_code, result.stdout) == (4, "")


@pytest.mark.long
@pytest.mark.parametrize("how", CATALOGUE)
def test_damage_to_any_file_is_found_even_if_the_manifests_are_written_again(files, how):
    names = [name for name in files if name.startswith("data/") and name != "data/README.txt"]
    assert len(names) > 150
    for name in names[CATALOGUE.index(how) :: len(CATALOGUE)]:
        changed = rebagged(files | {name: how(files[name])})
        archive = Archive({each: len(content) for each, content in changed.items()}, changed.get)
        verdict = Package("audit.zip", Bag("audit.zip", archive)).verify()
        assert verdict.problems or (name.endswith("head.json") and verdict.notes), name


def test_a_table_that_was_edited_and_bagged_again_is_found(files, tmp_path):
    name = "data/conversions/D-v1.csv"
    edited = files | {name: files[name].replace(b"\n20.0,", b"\n20.0,1"), "data/conversions/D-v2.csv": files[name]}
    found = problems(zipped(tmp_path / "audit.zip", rebagged(edited)))
    assert found == {name: ["form D version 1"], "data/conversions/D-v2.csv": []}


def test_a_package_is_held_to_a_kept_head(files, story, tmp_path):
    path = zipped(tmp_path / "audit.zip", files, top="")
    assert problems(path, "--head", story.store.pointer("log/00000002.json").digest) == {}
    assert list(problems(path, "--head", sha256(b"another log"))) == ["The log"]


def test_a_package_from_a_newer_version_is_refused(files, tmp_path):
    result = command("reproduce", zipped(tmp_path / "audit.zip", rebagged(files, **{"Equichain-Package-Format": "2"})))
    assert result.exit_code == 4
    assert "Upgrade Equichain" in result.stderr


@pytest.mark.parametrize("record", [[], {"kind": "entry", "format": 1}, {"kind": "entry", "format": "1"}])
def test_records_that_were_made_up_get_a_message(files, tmp_path, record):
    ref = Ref.of(dumps(record), "json")
    made_up = {f"data/records/{ref.path}": dumps(record), "data/records/log/00000009.json": dumps(ref)}
    result = command("reproduce", zipped(tmp_path / "audit.zip", rebagged(files | made_up)))
    assert result.exit_code == 4


@given(st.data())
def test_a_flipped_bit_or_a_cut_in_the_zip_file_is_found_or_changes_nothing(tmp_path_factory, data):
    bag = dict(bagged([("table.csv", b"raw,equated\n" * 40)], {}))
    path = zipped(tmp_path_factory.getbasetemp() / "small.zip", bag)
    content = bytearray(path.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at] ^= 1 << data.draw(st.integers(0, 7))
    path.write_bytes(content[:at] if data.draw(st.integers(0, 4)) == 4 else content)
    try:
        with open_archive(path) as archive:
            opened = Bag("small.zip", archive)
            assert list(opened.problems()) or {name: opened.read(name) for name in opened.names} == bag
    except StoreError as error:
        assert "small.zip" in str(error)


@pytest.mark.parametrize(
    "name", ["../outside.txt", "audit/../../outside.txt", "..\\outside.txt", "C:outside.txt", None]
)
def test_a_package_cannot_write_outside_its_own_folder(files, tmp_path, monkeypatch, name):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    path = zipped(inner / "audit.zip", files)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(name or str(tmp_path / "outside.txt"), "text")
    result = command("reproduce", path)
    assert result.exit_code == 4
    assert "outside its own folder" in result.stderr
    assert list(contents(tmp_path)) == ["inner/audit.zip"]


def test_links_and_repeated_names_are_refused(files, tmp_path):
    link = zipfile.ZipInfo("audit/data/link")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(zipped(tmp_path / "link.zip", files), "a") as archive:
        archive.writestr(link, str(tmp_path))
    with zipfile.ZipFile(zipped(tmp_path / "twice.zip", files), "a") as archive, pytest.warns(UserWarning):
        archive.writestr("audit/data/conversions/B-v1.csv", "raw,equated\n")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/bagit.txt").symlink_to(tmp_path / "link.zip")
    for name, why in (("link.zip", "is a link"), ("twice.zip", "twice"), ("folder", "is a link")):
        result = command("verify", tmp_path / name)
        assert result.exit_code == 4
        assert why in result.stderr


def test_a_manifest_cannot_point_outside_the_package(files, tmp_path):
    (tmp_path / "other.txt").write_text("text")
    for name, content in dict(bagged([], {})).items():
        (tmp_path / "bag").mkdir(exist_ok=True)
        (tmp_path / "bag" / name).write_bytes(content)
    with (tmp_path / "bag/tagmanifest-sha256.txt").open("a") as manifest:
        manifest.write(f"{sha256(b'text')}  ../other.txt\n")
    assert "../other.txt is missing" in command("verify", tmp_path / "bag").stdout


@pytest.mark.parametrize("declared", [None, 10])
def test_a_zip_file_cannot_fill_the_memory(files, tmp_path, declared):
    with zipfile.ZipFile(zipped(tmp_path / "audit.zip", files), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("audit/data/zeros", bytes(100 * 2**20))
        archive.getinfo("audit/data/zeros").file_size = declared or 100 * 2**20
    tracemalloc.start()
    try:
        result = command("verify", tmp_path / "audit.zip")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.exit_code == 4
    assert peak < 30 * 2**20


def test_a_table_cannot_fill_the_memory(files, tmp_path):
    store = Store(str(tmp_path / "store"))
    ref = put_table(store, {"flag": np.array(["x" * 20_000] + [""] * 20_000, dtype=object)})
    path = zipped(tmp_path / "audit.zip", files | {f"data/records/{ref.path}": store.read(ref)})
    with open_package(path) as package, pytest.raises(StoreError, match="far more memory"):
        package.store.read(ref)


def test_nor_can_a_result_that_names_one_array_over_and_over(files, tmp_path):
    store = Store(str(tmp_path / "store"))
    numbers = put_table(store, {"values": np.zeros(100_000)})
    result = store.put(Result([{"$array": "int64", "shape": [100_000], "start": 0}] * 200, numbers))
    added = {f"data/records/{ref.path}": content for ref, content in store.walk(result)}
    with open_package(zipped(tmp_path / "audit.zip", files | added)) as package:
        assert len(get_table(package.store, numbers)["values"]) == 100_000
        with pytest.raises(StoreError, match="far more memory"):
            get_result(package.store, result)


@given(
    st.lists(st.text(min_size=1, max_size=4) | st.sampled_from(["a", "A", "../a", "a/b", "a_b", "A_B"]), unique=True)
)
def test_any_names_of_forms_give_plain_and_distinct_file_names(names):
    found = [_safe(name) for name in names]
    assert len({name.lower() for name in found}) == len(names)
    assert all(name.isascii() and name.isprintable() and not set(name) & set('./\\:*?"<>|% ') for name in found)
