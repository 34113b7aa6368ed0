"""A conversion's provenance, for people."""

from collections.abc import Iterator, Mapping
from typing import Any

from equichain.cli.output import as_columns, paragraph, text_table
from equichain.report.words import counted, listed

SHARES_SHOWN = 15


def lineage_lines(provenance: Mapping[str, Any]) -> Iterator[str]:
    if shares := provenance["shares"]:
        rows = [share | {"share": f"{share['share']:.1%}"} for share in shares[:SHARES_SHOWN]]
        if rest := shares[SHARES_SHOWN:]:
            rows.append({"source": f"{len(rest)} others", "share": f"{sum(each['share'] for each in rest):.1%}"})
        yield "\nShare of the variance, averaged over the form's examinees"
        sizes = ["n", "items"] if provenance["advice"] else ["n"]
        yield text_table(as_columns(rows, ["source", *sizes, "share"]), "  ")
        yield from (paragraph(provenance[text], "  ") for text in ("advice", "caveat") if provenance[text])
    yield "\nChain"
    for form in provenance["forms"]:
        yield from _form(form)
    yield "\nSource files (SHA-256)"
    for administration in provenance["administrations"]:
        yield from _administration(administration)
    yield from (f"  {digest}  {name}" for name, digest in provenance["other_files"].items())
    if provenance["scale"]:
        yield "\nReported scale\n" + paragraph(_pairs(provenance["scale"]), "  ")
    yield "\nSoftware"
    for key, name in (("forms", "form"), ("administrations", "name")):
        users: dict[str, list[str]] = {}
        for each in provenance[key]:
            users.setdefault(", ".join(map(" ".join, each["software"].items())), []).append(each[name])
        yield from (paragraph(f"{listed(names, 4)}: {software}", "  ", "    ") for software, names in users.items())


def source_columns(provenance: Mapping[str, Any]) -> dict[str, list[Any]]:
    """A row for each source file, and for each other source of variance."""
    shares = {share["source"]: share["share"] for share in provenance["shares"]}
    rows = [
        {
            "source": each["name"],
            "n": each["examinees"],
            "share": shares.pop(each["name"], None),
            "file": file,
            "sha256": digest,
        }
        for each in provenance["administrations"]
        for file, digest in each["files"].items()
    ]
    rows += [{"file": file, "sha256": digest} for file, digest in provenance["other_files"].items()]
    rows += [{"source": source, "share": share} for source, share in shares.items()]
    return as_columns(rows, ["source", "n", "share", "file", "sha256"])


def _form(form: Mapping[str, Any]) -> Iterator[str]:
    unlinked = "pre-equated from the bank" if form["pre_equated"] else "a given table" if form["given"] else "the base"
    signed, role = form["signed"], "" if form["links"] else f", {unlinked}"
    state = f"version {form['version']}, signed by {signed['by']} at {signed['at']}" if signed else form["state"]
    yield f"  {form['form']} ({state}){role}"
    lines = [f"Reason: {signed['reason']}"] if signed and signed["reason"] else []
    for link in form["links"]:
        settings = {name: value for name, value in link["settings"].items() if name not in ("name", "new", "reference")}
        weight = f"; {link['route_weight']:.0%} of the conversion" if len(form["links"]) > 1 else ""
        sizes = f"n = {link['new_n']:,} and {link['reference_n']:,}"
        lines.append(
            f"{link['link']}, to form {link['reference_form']}: {_pairs(settings | link['chosen'])}; {sizes}{weight}"
        )
        lines += [
            f"Calibration of {each['calibration']}: {counted(each['items'], 'item')}, "
            f"log-likelihood {each['log_likelihood']:,.2f}."
            for each in link["calibrations"]
        ]
        if link["own_weight"] is not None:
            priors = f" {counted(len(link['priors']), 'prior')}: {listed(link['priors'], 30)}" if link["priors"] else ""
            lines.append(f"Weight on its own data {link['own_weight']:.2f}.{priors}")
    for finding in form["findings"]:
        level = "overridden hold" if signed and finding["level"] == "hold" else finding["level"]
        lines.append(f"{level.capitalize()}: {finding['message']}")
    yield from (paragraph(line, "    ", "      ") for line in lines)


def _administration(read: Mapping[str, Any]) -> Iterator[str]:
    yield from (f"  {digest}  {name}" for name, digest in read["files"].items())
    parts = [f"{read['name']}: {counted(read['examinees'], 'examinee')}"]
    groups = {"excluded": read["excluded"]} | {
        f"not {column}": counts for column, counts in read["link_excluded"].items()
    }
    for words, counts in groups.items():
        if counts:
            parts.append(f"{words}: " + ", ".join(f"{count:,} {reason}" for reason, count in counts.items()))
    parts.append(f"{counted(read['expectations_met'], 'expectation')} met")
    parts += [f"not met: {rule}" for rule in read["expectations_unmet"]]
    yield paragraph("; ".join(parts), "    ", "      ")


def _pairs(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in settings.items())


def _shown(value: Any) -> str:
    """As a plan writes it."""
    if isinstance(value, Mapping):
        return f"{{ {_pairs(value)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_shown, value))}]"
    return f"{value:.4g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
