"""Where a conversion came from: its files, settings, software and signatures, as plain values."""

from dataclasses import asdict, replace
from typing import Any

from equichain.equating.chain.advice import what_would_help
from equichain.equating.chain.caveats import caveat
from equichain.equating.estimates import Route
from equichain.equating.irt.linked_items import LinkedItems
from equichain.pipeline.steps import CODE
from equichain.storage.form_states import REMOVED
from equichain.storage.history import History
from equichain.storage.stored_steps import StoredAdministration, StoredCalibration
from equichain.storage.versions import Version


def provenance(history: History, version: Version) -> dict[str, Any]:
    """`forms` has the form itself and then those that it rests on, the nearest first."""
    chain = _chain(history, version)
    data = {name: each for form in chain[::-1] for name, each in form.prior_data.items()}
    data |= {name: each for form in chain[::-1] for name, each in form.data.items()}
    tables = (form.tables.sources for form in chain if form.tables)
    return {
        "form": version.form,
        "state": version.state,
        "version": version.number,
        "notes": history.removal(version.form) if version.state == REMOVED else [],
        "shares": [asdict(share) for share in version.conversion.shares],
        "advice": what_would_help(version.conversion.shares),
        "caveat": caveat([version.conversion]),
        "forms": [_form(form) for form in chain],
        "administrations": [_administration(each) for each in _distinct(chain, data)],
        "other_files": {name: digest for sources in tables for name, digest in sources.items() if digest},
        "scale": version.record.basis.get("scale"),
    }


def _chain(history: History, version: Version) -> list[Version]:
    refs = {form: ref for record in version.lineage.values() for form, ref in record.references.items()}
    chain = [version]
    for form in list(version.lineage)[1:]:
        signed = [each for each in history.versions(form) if each.ref == refs[form]]
        chain.append(
            signed[-1] if signed else replace(version, ref=refs[form], cuts=None, state="draft", publication=None)
        )
    return chain


def _distinct(chain: list[Version], others: dict[str, StoredAdministration]) -> list[StoredAdministration]:
    """Each reading of each administration that the chain used. One that was saved again appears twice."""
    readings = [*(each for form in chain for each in form.data.values()), *others.values()]
    return list({(each.name, *each.sources.values()): each for each in readings}.values())


def _administration(data: StoredAdministration) -> dict[str, Any]:
    expectations = data.validation["expectations"]
    return {
        "name": data.name,
        "files": data.sources,
        "examinees": data.summary["examinees"],
        "excluded": data.summary["excluded"],
        "link_excluded": data.summary["link_excluded"],
        "expectations_met": sum(each["success"] for each in expectations),
        "expectations_unmet": [each["rule"] for each in expectations if not each["success"]],
        "software": data.record.software,
    }


def _form(version: Version) -> dict[str, Any]:
    signed, step = version.publication, version.errors.record
    return {
        "form": version.form,
        "state": version.state,
        "version": version.number,
        "signed": signed
        and {"by": signed.by, "at": signed.at, "reason": signed.reason, "overridden": signed.overridden},
        "record": version.ref.digest,
        "given": "given" in version.record.basis,
        "pre_equated": "bank" in version.record.basis,
        "links": [_link(version, route) for route in version.estimate.routes],
        "findings": [asdict(finding) for finding in version.findings],
        "software": step.software | {"source": step.ingredients[CODE]},
    }


def _link(version: Version, route: Route) -> dict[str, Any]:
    fit, shrunk = version.fits[route.link], route.shrinkage
    return {
        "link": route.link,
        "reference_form": route.reference,
        "settings": version.record.links[route.link] | version.record.basis[f"link:{route.link}"],
        "chosen": dict(fit.settings) | (_linking(fit.irt) if fit.irt else {}),
        "calibrations": list(map(_calibration, version.link_steps[route.link].inputs(StoredCalibration).values())),
        "route_weight": route.weight,
        "new_n": fit.new.n,
        "reference_n": fit.reference.n,
        "own_weight": shrunk.own_weight if shrunk else None,
        "priors": list(shrunk.priors) if shrunk else [],
    }


def _linking(linked: LinkedItems) -> dict[str, Any]:
    slope, shift = linked.constants.tolist()
    return {"linking": linked.linking, "common_items": len(linked.common), "A": slope, "B": shift}


def _calibration(step: StoredCalibration) -> dict[str, Any]:
    fit = step.calibration
    return {
        "calibration": step.record.subject,
        "items": len(fit.parameters.items.names),
        "log_likelihood": fit.log_likelihood,
        "iterations": fit.iterations,
        "record": step.ref.digest,
    }
