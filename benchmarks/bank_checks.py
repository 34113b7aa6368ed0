"""How often an administration of a pre-equated form warns or holds: `python -m benchmarks.bank_checks TRIALS SEED`.

Forms have 50 items. Each bank is calibrated from 1,000 examinees, and the administration's group differs from those.
"""

import sys
from dataclasses import replace

import numpy as np

from equichain.equating.irt.bank import Bank
from equichain.equating.irt.calibration import calibrate
from equichain.equating.samples.responses import Responses
from equichain.program.bank_checks import check_against_bank
from equichain.program.plan_tables import Tables
from equichain.program.program import Program
from equichain.readers.administration import read_sample
from equichain.readers.plan_file import parse_plan
from equichain.readers.source_files import source_spec
from equichain.simulation.item_programs import item_scores, random_items, response_frame

MODELS = (("2pl", "2pl"), ("3pl", "3pl"), ("3pl", "rasch"))
SIZES = {30: 1, 200: 1, 2_000: 3, 20_000: 10}
"""Examinees, and how many times fewer trials they get."""


def banked_program(truth, model, random):
    """The true items, and a program whose base form has the same items as its pre-equated one."""
    items = random_items(50, truth, random)
    responses = Responses(items.names, items.maxima, item_scores(items, random.normal(0, 1, 1_000), random))
    bank = Bank(calibrate(responses, np.ones(1_000), model, "bank").parameters.items, model, 1.0, (), {}, {})
    form = {"max": 50, "items": list(items.names)}
    plan = {
        "name": "Banked",
        "base": "A",
        "bank": {"file": "bank.csv", "D": 1},
        "forms": {"A": form, "E": form | {"pre_equated": True}},
        "administrations": {"june": {"form": "E", "date": "2020-06-01", "file": "june.csv"}},
        "scale": {"points": [[0, 0], [50, 100]], "cuts": {"pass": 60}},
    }
    tables = Tables(bank=bank, form_items=dict.fromkeys("AE", items.names))
    return items, Program(parse_plan(plan, "the plan"), {}, tables)


def trial(items, program, n, leaked, random):
    """Whether it warns or holds, whether it holds, and the share of the leaked items that it names."""
    easier = np.arange(50) < leaked
    frame = response_frame(replace(items, intercepts=items.intercepts + easier), n, random.normal(0, 0.3), random)
    read = read_sample(source_spec(program.plan, "june"), {"june.csv": b""}, frame)[1]
    result, findings = check_against_bank(program, "june", read)
    named = result.displaced[easier].mean() if result and leaked else 0
    return bool(findings), any(each.level == "hold" for each in findings), named


def main(trials: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    for truth, model in MODELS:
        programs = [banked_program(truth, model, random) for _ in range(max(trials // 3, 1))]
        for n, fewer in SIZES.items():
            chosen = [programs[k % len(programs)] for k in range(max(trials // fewer, 1))]
            sound = np.array([trial(*each, n, 0, random) for each in chosen]).sum(axis=0)
            leaks = np.array([trial(*each, n, 3 + k % 3, random) for k, each in enumerate(chosen[::2])]).mean(axis=0)
            print(
                f"{model} bank, {truth} data, N = {n}: of {len(chosen)} sound, {sound[0]:.0f} warned, {sound[1]:.0f} "
                f"held; of 3-5 a logit easier, {leaks[0]:.0%} warned, {leaks[1]:.0%} held, {leaks[2]:.0%} named",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
