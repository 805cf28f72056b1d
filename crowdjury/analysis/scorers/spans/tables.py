"""The tables of error spans: each system's errors by severity and by category, and every span."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from operator import attrgetter, itemgetter

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import ScorerTable
from crowdjury.analysis.formatting import Column, number
from crowdjury.analysis.votes import PANEL, Name, Votes, distinct
from crowdjury.hits.error_spans import Span

_FIELDS = [field.name for field in fields(Span)]
_SECTION = "Errors"
_UNNAMED = "(none)"


def span_rows(votes: Votes, spans: Sequence[Sequence[Span]]) -> ScorerTable:
    """Return a row for each span. `spans` has those of each of the votes' `answers`."""
    found = _each_span(votes, spans)
    vote = found.pop("vote").to_numpy()
    about = votes.units.drop(columns="text", errors="ignore").iloc[votes.unit[vote]].reset_index(drop=True)
    places = found[["start", "end"]].astype("Int64").mask(found["end"] == 0)
    return ScorerTable(
        name="spans", rows=about.assign(worker=votes.workers[votes.worker[vote]], **found.assign(**places))
    )


def error_tables(
    votes: Votes, spans: Sequence[Sequence[Span]], severities: Sequence[str], *, scored: bool
) -> Iterator[ScorerTable]:
    """Yield the errors by severity, by group of categories and by category, with the fewest errors first."""
    systems: list[Name] = []
    categories: list[Name] = []
    measure = "penalty" if scored else "per_output"
    for name, _, own in votes.split(*PANEL, "system"):
        if not own:
            continue
        found = _each_span(own, spans)
        share = 1 / own.cast / distinct(own.unit)  # so that the figures are averaged as the scores are
        found["per_output"] = share[found["vote"]]
        found["penalty"] = found["per_output"] * found["weight"]
        without = 100 * np.delete(share, found["vote"].to_numpy()).sum()
        omitted = found["in_input"] & ~found["category"].str.casefold().str.startswith("source")  # as "Source error"
        missing = found["per_output"][found["missing"] | omitted].sum()
        facts = {"missing_per_output": missing, "percent_without_errors": without, "n": distinct(own.unit)}
        systems.append(name | _counts(found, severities, scored) | facts)
        if found["category"].ne("").any():
            for category, rows in found.groupby(found["category"].replace("", _UNNAMED)):
                categories.append(name | {"category": category} | _counts(rows, severities, scored))

    by_system = pd.DataFrame(systems).sort_values(measure, kind="stable", ignore_index=True)
    yield _by_severity(by_system, severities)
    if categories:
        names = by_system.filter([*PANEL, "system"])
        by_category = names.merge(pd.DataFrame(categories).sort_values(measure, ascending=False, kind="stable"))
        yield _by_group(names, by_category, measure)
        yield _by_category(by_category, severities)


def _each_span(votes: Votes, spans: Sequence[Sequence[Span]]) -> pd.DataFrame:
    values = attrgetter(*_FIELDS)
    rows = [(vote, *values(span)) for vote, answer in enumerate(votes.answer.tolist()) for span in spans[answer]]
    types = {"vote": int, "weight": float, "missing": bool, "in_input": bool, "category": "str"}
    return pd.DataFrame(rows, columns=["vote", *_FIELDS]).astype(types)


def _counts(found: pd.DataFrame, severities: Sequence[str], scored: bool) -> Name:
    counts: Name = {"errors": len(found), "per_output": found["per_output"].sum()}
    counts |= {f"severity:{name}": int((found["severity"] == name).sum()) for name in severities}
    return counts | {"penalty": found["penalty"].sum()} if scored else counts


def _count_columns(severities: Sequence[str]) -> dict[str, Column]:
    each = {name[0].upper() + name[1:]: number(f"severity:{name}", 0) for name in severities if name}
    return {"Errors": number("errors", 0), **each, "Per output": number("per_output", 3)}


def _by_severity(rows: pd.DataFrame, severities: Sequence[str]) -> ScorerTable:
    columns: dict[str, Column] = {"System": itemgetter("system"), **_count_columns(severities)}
    if rows["missing_per_output"].any():
        columns["Missing text"] = number("missing_per_output", 3)
    columns |= {"No errors %": number("percent_without_errors", 1), "n": number("n", 0)}
    note = (
        "The counts are of all workers' spans. The other figures are averaged for each output, then over the n outputs."
    )
    return ScorerTable(
        name="errors", rows=rows, title="Errors by severity", columns=columns, notes=[note], section=_SECTION
    )


def _by_group(names: pd.DataFrame, by_category: pd.DataFrame, measure: str) -> ScorerTable:
    """Return a column for each group of categories, or for each category where all are in one group."""
    groups = by_category["category"].str.partition("/")[0]
    if groups.nunique() == 1:
        groups = by_category["category"]
    wide = by_category.assign(of=groups).pivot_table(measure, list(names), "of", "sum", fill_value=0, observed=True)
    wide = wide[wide.sum().sort_values(ascending=False, kind="stable").index]
    columns = {"System": itemgetter("system")} | {group: number(f"category:{group}", 3) for group in wide}
    rows = names.merge(wide.add_prefix("category:").reset_index(), how="left").fillna(0)
    title = "Mean penalty by category" if measure == "penalty" else "Errors per output by category"
    return ScorerTable(name="error_groups", rows=rows, title=title, columns=columns, section=_SECTION)


def _by_category(rows: pd.DataFrame, severities: Sequence[str]) -> ScorerTable:
    columns: dict[str, Column] = {
        "System": itemgetter("system"),
        "Category": itemgetter("category"),
        **_count_columns(severities),
    }
    if "penalty" in rows:
        columns["Penalty"] = number("penalty", 3)
    title = "Errors by system and category"
    return ScorerTable(
        name="error_categories", rows=rows, title=title, columns=columns, left=2, section=_SECTION, printed=False
    )
