"""Both papers' tables from simulated populations, beside the published values: `python -m benchmarks.papers`."""

import pandas as pd

from benchmarks import paper_bayes, paper_chain

OURS = ("chained-linear+hierarchical", "chained-linear+bayes-synthetic")


def chain_tables() -> None:
    print("Zeng, Hanson and Kolen (1994), Table 4. Printed estimates are the true error plus the printed bias.")
    for method, n in paper_chain.PRINTED_ERRORS:
        table = paper_chain.table_4(method, n, reps=10_000)
        here, printed = (table.xs(side, axis=1, level=1) for side in ("here", "printed"))
        gaps = (here / printed - 1).drop(columns="score").abs().max()
        print(f"\n{method}, N = {n:,}\n{table.round(3).to_string()}")
        print(
            f"Largest gaps: score {(here - printed).score.abs().max():.3f}",
            *(f"{k} {v:.1%}" for k, v in gaps.items()),
            sep=", ",
        )


def bayes_tables() -> None:
    for study in paper_bayes.STUDIES:
        printed = paper_bayes.printed(study)
        methods = [*printed.index.unique("method"), *OURS]
        here = paper_bayes.measured(study, methods, paper_bayes.SIZES, paper_bayes.PRIOR_COUNTS, 20, 200, seed=2)
        table = pd.concat({"printed": printed.reindex(here.index), "here": here}, axis=1).swaplevel(axis=1)
        print(f"\nKim, Livingston and Lewis, Table A{study}. The priors are stand-ins, so no pointwise row can match.")
        print(table[["bias", "se", "rmse"]].round(2).to_string(na_rep=""))
        gaps = (here.rmse / printed.rmse - 1).abs().groupby("method").max().dropna()
        print("Largest gaps in RMSE:", ", ".join(f"{method} {gap:.0%}" for method, gap in gaps.items()))


if __name__ == "__main__":
    chain_tables()
    bayes_tables()
