"""What a form's administrations say of their columns, and that bears on any other file of the form's examinees."""

from contextlib import suppress

from equichain.errors import DataError
from equichain.readers.formats import read_sheet
from equichain.readers.source_files import other_form_rules
from equichain.schemas.plan import Plan
from equichain.schemas.reading import Reading, fold

_SCORES = ("total", "score", "responses")


def reading_of_new_file(plan: Plan, form: str, file: str, content: bytes) -> Reading:
    """`[data]`, with the headers by which the form's administrations tell forms apart, where the file has those.

    A file is refused if `[data]` would take its scores from one column, and an administration from another.
    """
    usual, columns = {fold(name): header for name, header in plan.data.columns.items()}, dict(plan.data.columns)
    for administration in plan.administrations_of[form]:
        naming_forms = ["form", *(fold(rule.column or "") for rule in other_form_rules(plan, administration))]
        for name, header in plan.administrations[administration].columns.items():
            otherwise = usual.get(fold(name), name)
            if fold(header) == fold(otherwise):
                continue
            if fold(name) in naming_forms and name not in columns and _has(file, content, plan.data, header):
                columns[name] = header
            elif fold(name) in _SCORES and _has(file, content, plan.data, header, otherwise):
                raise DataError(
                    f"{file}: has both '{otherwise}' and '{header}', from which {administration} takes its {name}. "
                    f"To score '{header}', add --administration {administration}, and --date if they sat on another "
                    f"day. To score '{otherwise}', rename the other column."
                )
    return plan.data if columns == plan.data.columns else plan.data.model_copy(update={"columns": columns})


def _has(file: str, content: bytes, reading: Reading, *headers: str) -> bool:
    with suppress(DataError):  # Reading the file in full reports the fault.
        return len(read_sheet(file, content, {header: header for header in headers}, reading).cells) == len(headers)
    return False
