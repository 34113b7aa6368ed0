"""A small simulated program on disk, which tests edit and run without Prefect."""

import copy
import shutil
import tempfile
from atexit import register
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from click.testing import CliRunner

import equichain
from equichain.cli.main import main
from equichain.flows.order import current_state, run_steps
from equichain.pipeline.project import open_project, open_store
from equichain.publishing.signing import publish
from equichain.simulation.programs import simulated_program
from equichain.storage.history import History

SCALE = {"points": [[0, 100], [40, 300]], "cuts": {"pass": 210}}


@cache
def simulated(double=False):
    return simulated_program(5, 400, seed=3, items=40, anchor_items=10 if double else 14, double=double)


class Office:
    """Forms F1, F2, … given as A1, A2, …. Each file has the anchors of later forms too, as real ones do."""

    def __init__(self, folder, plan, double=False):
        self.folder, self.plan, self.double = folder, plan, double
        self.path = folder / "equating.toml"

    @classmethod
    def new(cls, folder, forms=3, double=False):
        (folder / "data").mkdir(parents=True)
        empty = {"forms": {}, "anchors": {}, "administrations": {}, "links": []}
        office = cls(folder, {"name": "Test program", "base": "F1", "scale": copy.deepcopy(SCALE)} | empty, double)
        for _ in range(forms):
            office.add_form()
        return office

    def add_form(self, arrived=True, **options):
        whole, number = copy.deepcopy(simulated(self.double).plan), len(self.plan["forms"]) + 1
        form, name = f"F{number}", f"A{number}"
        self.plan["forms"][form] = whole["forms"][form]
        self.plan["administrations"][name] = whole["administrations"][name]
        for link in whole["links"]:
            if link["new"] == name:
                self.plan["links"].append(link | options)
                self.plan["anchors"][link["anchor"]] = whole["anchors"][link["anchor"]]
        if arrived:
            self.write(name, simulated(self.double).data[name])

    def file(self, name):
        return self.folder / "data" / f"{name}.csv"

    def read(self, name):
        return pd.read_csv(self.file(name))

    def write(self, name, frame, **options):
        frame.to_csv(self.file(name), index=False, **options)

    def add_late_records(self, name, count=40):
        """The weakest examinees, a second time."""
        frame = self.read(name)
        self.write(name, pd.concat([frame, frame.nsmallest(count, "total")]))

    def project(self):
        self.path.write_text(tomli_w.dumps(self.plan), encoding="utf-8")
        return open_project(self.path)

    def run(self):
        return run_steps(self.project())

    def state(self):
        return current_state(self.project())

    def publish(self, form, reason=None, **options):
        return publish(self.state(), form, "psychometrician", reason, **options)

    def history(self):
        return History(open_store(self.path))

    def table(self, form):
        return pd.DataFrame(self.history().current(form).conversion.columns)

    def evaluated(self, form):
        self.project()
        return equichain.evaluate(self.path).table(form)

    def command(self, *arguments):
        self.project()
        return CliRunner().invoke(main, [*map(str, arguments), "--plan", str(self.path)], catch_exceptions=False)

    def stored_files(self):
        return {path: path.read_bytes() for path in (self.folder / "store").rglob("*") if path.is_file()}

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        return Office(folder, copy.deepcopy(self.plan), self.double)


@cache
def _drafted():
    folder = Path(tempfile.mkdtemp(prefix="equichain-office-"))
    register(shutil.rmtree, folder, ignore_errors=True)
    office = Office.new(folder)
    office.run()
    return office


def drafted(folder):
    """Three forms, already run."""
    return _drafted().copy(folder / "program")


def redone(found):
    """The steps done or to do, as `stage subject`."""
    return {f"{step.stage} {step.subject}" for step in found.steps}


def assert_same_table(found, expected, tolerance=1e-9):
    assert list(found) == list(expected)
    assert list(found["flag"]) == list(expected["flag"])
    numbers = [name for name in found if name != "flag"]
    np.testing.assert_allclose(found[numbers], expected[numbers], rtol=0, atol=tolerance)
