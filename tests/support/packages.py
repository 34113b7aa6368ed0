"""Writes audit packages for another Python to reproduce: a program with a past, and a chain of every method.

python -m tests.support.packages FOLDER
"""

import sys
from pathlib import Path

from equichain.audit.export import export
from tests.support.chains import SETTINGS, groups, link
from tests.support.story import Folder, plan_with_files, tell_story


def every_method(path):
    """One chain, with a link by each method and each kind of shrinkage."""
    shrunk = [
        {"method": "chained-linear", "shrink": kind}
        for kind in ("hierarchical", "hierarchical", "pointwise", "synthetic", "bayes-synthetic")
    ]
    settings = [*SETTINGS, {"method": "kernel", "presmooth": "aic"}, *shrunk]
    forms = [f"F{number}" for number in range(len(settings) + 1)]
    links = [link(new, old, **setting) for new, old, setting in zip(forms[1:], forms, settings, strict=False)]
    folder = Folder(path).write(plan_with_files(forms, links), **groups(forms, n=300))
    folder.run()
    folder.publish(forms[-1])
    return folder


if __name__ == "__main__":
    for name, write in (("story", tell_story), ("methods", every_method)):
        export(write(Path(sys.argv[1], name)).store, Path(sys.argv[1], f"{name}.zip"))
