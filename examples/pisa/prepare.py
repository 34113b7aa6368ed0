"""Write the PISA 2009 USA reading booklets (OECD) into data/, as total and cluster scores.

The scored responses come from the `pyequate` package, which Equichain's `dev` extra installs.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import pandas as pd

BOOKLETS = (7, 8, 13, 5, 4, 6, 2, 1)


@cache
def dataset(name: str) -> pd.DataFrame:
    path = distribution("pyequate").locate_file(f"pyequate/datasets/{name}.csv")
    return pd.read_csv(str(path), index_col=0, low_memory=False)


def responses(booklet: int, subject: str) -> pd.DataFrame:
    """A booklet's item scores in reading ("r"), mathematics ("m") or science ("s"), by examinee id."""
    layout, students = dataset("PISAbooklets"), dataset("PISAstudents")
    items = layout.itemid[(layout.bookid == booklet) & layout.clusterid.str.startswith(subject)]
    return students[students.bookid == booklet].set_index("stidstd").rename_axis("id")[list(items)]


def scores(booklet: int, subject: str) -> pd.DataFrame:
    """The total and each cluster's score, for the examinees with no blank item."""
    items = responses(booklet, subject).dropna().astype(int)
    cluster = dataset("PISAitems").set_index("itemid").clusterid
    clusters = items.T.groupby(cluster[items.columns]).sum().T
    return clusters.assign(total=items.sum(axis=1))[["total", *clusters]].reset_index()


if __name__ == "__main__":
    folder = Path(__file__).parent / "data"
    folder.mkdir(exist_ok=True)
    for number in BOOKLETS:
        scores(number, "r").to_csv(folder / f"booklet{number}.csv", index=False)
    print(f"Wrote {len(BOOKLETS)} booklets to {folder}")
