"""Checking a template against its input file, before anything is published."""

import shlex
from collections.abc import Sequence

from crowdjury.errors import CrowdjuryError, InputError
from crowdjury.files.tables import Table
from crowdjury.market.batch.template import Inputs, Template, find_markup
from crowdjury.market.questions import question

_ALL = "all"


def prepare(
    source: str, name: str, table: Table | None, *, html: Sequence[str], text: Sequence[str]
) -> tuple[Template, list[Inputs]]:
    """Return a template and its rows, each of which makes a page that workers can answer. No table means one row.

    `html` and `text` name the columns whose values are markup and those that are not, or "all" for the rest. A column
    that looks like markup must be in one of them.
    """
    columns = [] if table is None else list(table.frame.columns)
    markup, plain = _chosen_columns(columns, html, text)
    template = Template(source, name, columns, markup)
    if table is None:
        question.check_wrapped(template.question({}))
        return template, [{}]
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows, so there is nothing to publish.")
    _refuse_unmarked_html(table, [column for column in template.columns if column not in markup | plain])
    rows: list[Inputs] = [dict(zip(columns, cells, strict=True)) for cells in table.frame.to_numpy().tolist()]
    for line, row in zip(table.frame.index, rows, strict=True):
        try:
            question.check_wrapped(template.question(row))
        except CrowdjuryError as error:
            raise table.error(line, str(error)) from None
    return template, rows


def _chosen_columns(columns: Sequence[str], html: Sequence[str], text: Sequence[str]) -> tuple[set[str], set[str]]:
    if both := set(html) & set(text):
        raise InputError(f"Both --html and --text name {min(both)!r}. Keep one.")
    chosen = []
    for option, names, others in (("--html", html, text), ("--text", text, html)):
        if unknown := set(names) - {*columns, _ALL}:
            raise InputError(f"{option} names {min(unknown)!r}, but the columns are: {', '.join(columns) or 'none'}.")
        means_all = _ALL in names and _ALL not in columns
        chosen.append(set(columns) - set(others) if means_all else set(names))
    return chosen[0], chosen[1]


def _refuse_unmarked_html(table: Table, columns: Sequence[str]) -> None:
    """Refuse columns that look like HTML. Shown the wrong way, they would give raw tags, or lose words."""
    doubtful = {}
    for column in columns:
        found = ((line, markup) for line, value in table.frame[column].items() if (markup := find_markup(value)))
        if example := next(found, None):
            doubtful[column] = example
    if not doubtful:
        return
    column, (line, markup) = next(iter(doubtful.items()))
    message = f"{column!r} holds {markup[:60]!r}, which looks like HTML."
    if others := list(doubtful)[1:]:
        more = f" and {len(others) - 10} more" if len(others) > 10 else ""
        message += f" So do values in {', '.join(map(repr, others[:10]))}{more}."
    raise table.error(
        line,
        f"{message} Pass --html {shlex.quote(column)} to have the browser read it, as on MTurk, or "
        f"--text {shlex.quote(column)} to show it as written. `--html all` and `--text all` cover every column.",
    )
