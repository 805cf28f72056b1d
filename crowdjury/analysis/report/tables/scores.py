"""Scores, as in Tables 3 and 4 of Coil and Shwartz 2023, their breakdowns, and the differences between systems."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import itemgetter

import pandas as pd

from crowdjury.analysis.formatting import DASH, Column, estimate, figure, interval, number, p_text
from crowdjury.analysis.report.evaluation import Evaluation, panels
from crowdjury.analysis.report.sheet import Sheet, tabulate
from crowdjury.analysis.results import Results
from crowdjury.analysis.scorers.base import Headline
from crowdjury.analysis.votes import Name

_MOST_ACROSS = 5


def scores(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield the table of scores for each test set and question. In the paper's design it is Table 3."""
    for results in evaluation.scored:
        scorer = results.scorer
        for name, rows in panels(evaluation.with_metrics(results)):
            notes, headline = _notes(evaluation, results, rows), scorer.headline(rows)
            title = _title(headline.name, name, lower_is_better=results.question.lower_is_better)
            columns: dict[str, Column] = {"Method" if evaluation.record else "System": itemgetter("system")}
            if scorer.per_label:
                rows, more = _label_columns(results, rows)
            else:
                more = _metric_columns(evaluation) | _score_columns(results, rows)
            if scorer.papers_design:
                title = f"Table 3: {title}"
            left = 2 if "Label" in more else 1
            yield tabulate("table3", title, rows, columns | more, notes, left, evaluation.stamp)


def across(evaluations: Sequence[Evaluation], *, always: bool = False) -> Iterator[Sheet]:
    """Yield Table 4: a column for each test set and criterion, and what people wrote in the first row.

    With one test set it would only repeat the tables of scores, so it is then left out unless `always` is set.
    """
    alike: dict[tuple[str, bool], list[tuple[Evaluation, Results]]] = {}
    for evaluation in evaluations:
        for results in evaluation.scored:
            if not results.scorer.per_label and len(results.systems):
                kind = results.scorer.score_name, results.question.lower_is_better
                alike.setdefault(kind, []).append((evaluation, results))
    for found in alike.values():
        test_sets = {(each.name, test_set) for each, results in found for test_set in results.systems["test_set"]}
        sheet = _side_by_side(found)
        worth_a_file = found[0][1].scorer.papers_design or len(sheet.header) > 2
        if len(test_sets) > 1 or (always and worth_a_file):
            yield sheet


def breakdowns(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield the scores within each value of each item column that was asked for."""
    for results in evaluation.scored:
        overall = dict(panels(results.systems))
        for column, groups in results.breakdown.groupby("by", sort=False):
            for name, rows in panels(groups):
                yield replace(_breakdown(results, column, name, overall[name], rows), stamp=evaluation.stamp)


def differences(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield each pair of systems, for each test set and question."""
    for results in evaluation.scored:
        scorer, places = results.scorer, results.scorer.digits
        for name, rows in panels(results.comparisons):
            columns: dict[str, Column] = {"A": itemgetter("system_a"), "B": itemgetter("system_b")}
            if scorer.per_label:
                columns["Label"] = itemgetter("label")
            left = len(columns)
            columns |= {"A - B": number("difference", places), "95% CI": interval("low", "high", places)}
            if tested := rows["p_adjusted"].notna().any():
                columns["Adjusted p"] = lambda row: p_text(row["p_adjusted"])
            columns["Significant"] = _significance
            columns |= _beside(results, "", places)
            columns["Items"] = number("items", 0)
            if rows["basis"].nunique() > 1:
                columns["Compared"] = itemgetter("basis")
            columns |= scorer.difference_columns(rows)
            notes = scorer.difference_notes(rows)
            if (pairs := len(rows) // (rows["label"].nunique() if scorer.per_label else 1)) > 1:
                holm = " and p-values (Holm)" if tested else ""
                notes.append(f"Intervals{holm} allow for the {pairs:,} comparisons.")
            title = _title(_differences_title(rows["basis"]), name, lower_is_better=results.question.lower_is_better)
            yield tabulate("differences", title, rows, columns, [*notes, *_claim(results)], left, evaluation.stamp)


def rank_range(row: Name) -> str:
    low, high = figure(row["rank_low"], 0), figure(row["rank_high"], 0)
    return low if low == high else f"{low}–{high}"


def _side_by_side(found: Sequence[tuple[Evaluation, Results]]) -> Sheet:
    """Set out the scores of questions that have the same kind of score."""
    simulated = any(evaluation.origin == "simulated" for evaluation, _ in found)
    people = "Human Performance (simulated)" if simulated else "Human Performance"
    cells: dict[str, dict[str, str]] = {people: {}}
    names = []
    for evaluation, results in found:
        human = evaluation.record.human_system if evaluation.record else None
        places = 2 if results.systems["score"].abs().max() >= 10 else results.scorer.digits
        for name, rows in panels(results.systems):
            names.append(name)
            for row in rows.to_dict("records"):
                system = people if row["system"] == human else str(row["system"])
                cells.setdefault(system, {})[name] = estimate(row["score"], row["low"], row["high"], places, places - 1)
    body = [[system, *(row.get(name, DASH) for name in names)] for system, row in cells.items() if row]
    scorer = found[0][1].scorer
    what = _title(scorer.score_name, "", lower_is_better=scorer.question.lower_is_better)
    title, corner = ("Table 4", "Test Set") if scorer.papers_design else ("All scores", "System")
    notes = list(dict.fromkeys(remark for each in found for remark in _caveats(*each)))
    return Sheet("table4", f"{title}: {what} [95% interval]", [corner, *names], body, notes)


def _breakdown(results: Results, column: str, panel: str, overall: pd.DataFrame, rows: pd.DataFrame) -> Sheet:
    """Set out one panel's scores by the values of an item column, in the order of its `overall` scores."""
    scorer = results.scorer
    headline = scorer.headline(overall)
    if headline.column not in rows or rows[headline.column].isna().any():
        headline = Headline("score", scorer.heading, scorer.score_name)
    naming = ["system", "label"] if scorer.per_label else ["system"]
    cells: dict[tuple, dict[str, str]] = {key: {} for key in overall[naming].itertuples(index=False, name=None)}
    for row in rows.to_dict("records"):
        cell = estimate(row[headline.column], row[f"{headline.prefix}low"], row[f"{headline.prefix}high"], 2, 2)
        cells[tuple(row[key] for key in naming)][row["group"]] = cell
    sizes = rows.groupby("group")["items"].max().sort_index(key=_natural)
    header = [*map(str.title, naming), *(f"{group} ({items:,})" for group, items in sizes.items())]
    body = [[*map(str, key), *(own.get(group, DASH) for group in sizes.index)] for key, own in cells.items()]
    notes = ["The number of items stands beside each heading. Intervals are not corrected for their number."]
    if not results.inference.fixed_sample:
        notes.append("These are the votes alone, and their intervals do not allow for early stopping.")
    title = _title(f"{headline.name} by {column}", panel, lower_is_better=results.question.lower_is_better)
    return Sheet("breakdown", f"{title} [95% interval]", header, body, notes, len(naming))


def _title(what: str, panel: str, *, lower_is_better: bool) -> str:
    remarks = "; ".join(filter(None, [panel, "lower is better" if lower_is_better else ""]))
    return what[0].upper() + what[1:] + (f" ({remarks})" if remarks else "")


def _differences_title(bases: pd.Series) -> str:
    titles = {
        "paired": "Differences on shared items",
        "unpaired": "Differences, unpaired",
        "leniency removed": "Differences, with raters' leniency taken out",
        "unpaired, leniency removed": "Differences, unpaired and with raters' leniency taken out",
        "head to head": "Differences, head to head",
    }
    return titles.get(bases.iloc[0], "Differences") if bases.nunique() == 1 else "Differences"


def _significance(row: Name) -> str:
    if pd.isna(row["low"]):
        return "not tested"
    return "yes" if row["significant"] else "no"


def _caveats(evaluation: Evaluation, results: Results) -> list[str]:
    """Return what a reader of Table 4 alone must still know."""
    record, remarks = evaluation.record, []
    if record and not record.finished:
        remarks.append("unfinished")
    if record and record.stopped_early:
        remarks.append("stopped early")
    if "raw_score" in results.systems:
        remarks.append("later systems corrected for drift")
    if given := results.claim.given(results.sizes):
        remarks.append(f"intervals for {given}")
    found = "; ".join(filter(None, [*remarks, results.inference.caveat, *results.scorer.caveats(results.systems)]))
    return [f"{evaluation.name}: {found}."] if found else []


def _metric_columns(evaluation: Evaluation) -> dict[str, Column]:
    titles = {} if evaluation.metrics is None else evaluation.metrics.titles
    return {title: number(metric) for metric, title in titles.items()}


def _score_columns(results: Results, rows: pd.DataFrame) -> dict[str, Column]:
    headline, places = results.scorer.headline(rows), results.scorer.digits
    columns = {
        headline.heading: number(headline.column, places),
        "95% CI": interval(f"{headline.prefix}low", f"{headline.prefix}high", places),
    }
    tested, ranked = results.scorer.tested_figure(rows), len(rows) > 1 and rows["rank_low"].notna().any()
    if ranked and tested == headline:
        columns["Rank"] = rank_range
    columns |= _beside(results, headline.prefix, places)
    if tested != headline:
        columns[tested.heading] = number(tested.column, places)
        if ranked:
            columns[f"{tested.heading} rank"] = rank_range
    for heading, key in results.inference.columns.items():
        if key in rows and rows[key].notna().any():
            whole = (rows[key].dropna() % 1 == 0).all() and key != "human_score"
            columns[heading] = number(key, 0 if whole or heading.endswith("%") else places)
    if "raw_score" in rows and rows["raw_score"].notna().any():
        columns["Raw"] = number("raw_score", places)
    return columns | results.scorer.further_columns(rows)


def _beside(results: Results, prefix: str, places: int) -> dict[str, Column]:
    if results.beside is None:
        return {}
    name = results.beside[0]
    return {f"CI, {name.replace('_', ' ')}": interval(f"{prefix}{name}_low", f"{prefix}{name}_high", places)}


def _label_columns(results: Results, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Column]]:
    """Lay a few labels out side by side, and many one below the other."""
    labels, sizes = rows["label"].unique().tolist(), results.scorer.further_columns(rows)
    if len(labels) > _MOST_ACROSS or results.beside or (rows.groupby("system")["n"].nunique() > 1).any():
        return rows, {"Label": itemgetter("label"), **_score_columns(results, rows)}
    found = rows.set_index(["system", "label"])

    def share(label: object) -> Column:
        def cell(row: Name) -> str:
            own = found.loc[(row["system"], label)]
            return estimate(own["score"], own["low"], own["high"], 2, 1)

        return cell

    return rows.drop_duplicates("system"), {f"Label {label}": share(label) for label in labels} | sizes


def _claim(results: Results) -> list[str]:
    """Say whom the intervals speak for, where that is not simply everyone."""
    given = results.claim.given(results.sizes)
    notes = [f"The 95% CI and the tests hold for new items, and take {given} as given."] if given else []
    if results.beside:
        name, other = results.beside
        notes.append(f"The CI for {name.replace('_', ' ')} is over {other.population(results.sizes)}.")
    return notes


def _notes(evaluation: Evaluation, results: Results, rows: pd.DataFrame) -> list[str]:
    question, metrics, notes = results.question, evaluation.metrics, []
    if question.name and question.prompt:
        notes.append(f"Asked: “{question.prompt}”")
    if question.condition:
        notes.append(f"It was asked only when {question.condition}.")
    if question.optional:
        notes.append("It was optional.")
    notes += results.scorer.score_notes(rows)
    if "raw_score" in rows and rows["raw_score"].notna().any():
        notes.append("The score of a system that joined later is corrected for the crowd's drift.")
    if len(rows) > 1 and rows["rank_low"].notna().any():
        notes.append("Rank is the range that the tests leave open.")
    notes += [*_claim(results), *results.inference.notes]
    if metrics is not None and not results.scorer.per_label:
        scored = metrics.systems["outputs"]
        each = f"{scored.min():,}" if scored.nunique() == 1 else f"{scored.min():,} to {scored.max():,}"
        if metrics.columns:
            notes.append(f"The metrics use all outputs ({each} a system); people judged the sample counted under n.")
        notes.extend(metrics.notes)
    return notes


def _natural(groups: pd.Index) -> pd.Index:
    """Sort numbers by size, so that turn 10 follows turn 9."""
    numbers = pd.to_numeric(groups, errors="coerce")
    return numbers if numbers.notna().all() else groups
