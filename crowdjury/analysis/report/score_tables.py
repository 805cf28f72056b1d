"""Scores in the shape of Tables 3 and 4 of Coil and Shwartz 2023, and the differences between systems."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdjury.analysis.report.evaluation import Evaluation, panels
from crowdjury.analysis.report.sheet import (
    DASH,
    Column,
    Sheet,
    counted,
    estimate,
    figure,
    interval,
    number,
    p_text,
    tabulate,
)
from crowdjury.analysis.sequential import Sequential

_MEASURES = {
    "binary": "percent of outputs judged acceptable",
    "categorical": "percent of outputs given each label",
    "rating": "mean rating",
    "choice": "best-worst score",
}
_MOST_LABELS_ACROSS = 5


def measure(evaluation: Evaluation) -> str:
    """Say what the scores are. Only a study is known to have asked about acceptability."""
    unknown = evaluation.results.scale == "binary" and evaluation.record is None
    return "percent of outputs with a verdict of yes" if unknown else _MEASURES[evaluation.results.scale]


def digits(evaluation: Evaluation) -> int:
    return 3 if evaluation.results.scale == "rating" else 2


def scores(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield Table 3 for each test set and criterion."""
    scale, record = evaluation.results.scale, evaluation.record
    for name, rows in panels(evaluation.systems):
        what = measure(evaluation).capitalize() + (f" ({name})" if name else "")
        title = f"Table 3: {what}" if record else what
        columns: dict[str, Column] = {"Method" if record else "System": lambda row: row["system"]}
        if scale == "categorical":
            rows, more = _labels(rows)
        else:
            more = _metric_columns(evaluation) | _human_columns(evaluation, rows)
        notes = _notes(evaluation, rows)
        yield tabulate("table3", title, rows, columns | more, notes, 1 + ("Label" in more), evaluation.stamp)


def across(evaluations: Sequence[Evaluation]) -> Iterator[Sheet]:
    """Yield Table 4: a column for each test set and criterion, and what people wrote in the first row."""
    for scale in ("binary", "rating", "choice"):
        alike = [evaluation for evaluation in evaluations if evaluation.results.scale == scale]
        people = "Human Performance" + " (simulated)" * any(each.origin == "simulated" for each in alike)
        cells: dict[str, dict[str, str]] = {people: {}}
        names = []
        for evaluation in alike:
            human = evaluation.record and evaluation.record.human_system
            places = 2 if evaluation.systems["score"].abs().max() >= 10 else digits(evaluation)
            for name, rows in panels(evaluation.systems):
                names.append(name)
                for row in rows.to_dict("records"):
                    cell = estimate(row["score"], row["low"], row["high"], places, places - 1)
                    system = people if row["system"] == human else str(row["system"])
                    cells.setdefault(system, {})[name] = cell
        studies = any(evaluation.record for evaluation in alike)
        if len(names) > 1 or (names and studies and scale == "binary"):
            body = [[system, *(row.get(name, DASH) for name in names)] for system, row in cells.items() if row]
            title = f"{'Table 4' if studies else 'All scores'}: {measure(alike[0]).capitalize()} [95% interval]"
            notes = [f"{each.name}: {remark}" for each in alike for remark in _caveats(each)]
            yield Sheet("table4", title, ["Test Set" if studies else "System", *names], body, notes)


def differences(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield each pair of systems, for each test set and criterion."""
    scale, places = evaluation.results.scale, digits(evaluation)
    for name, rows in panels(evaluation.comparisons):
        columns: dict[str, Column] = {
            "A": lambda row: row["system_a"],
            "B": lambda row: row["system_b"],
            **({"Label": lambda row: row["label"]} if scale == "categorical" else {}),
            "A - B": number("difference", places),
            "95% CI": interval("low", "high", places),
            **({"Adjusted p": lambda row: p_text(row["p_adjusted"])} if "p_adjusted" in rows else {}),
            "Significant": lambda row: "yes" if row["significant"] else "no",
            "Items": number("items", 0),
        }
        if "z_difference" in rows:
            columns |= {"z: A - B": number("z_difference", 3), "z: adjusted p": lambda r: p_text(r["z_p_adjusted"])}
        notes = ["A - B is A's wins less its losses against B, in percent of their votes."] * (scale == "choice")
        if len(rows) > 1:
            holm = " and p-values (Holm)" if "p_adjusted" in rows else ""
            notes.append(f"Intervals (Bonferroni){holm} allow for the {len(rows):,} comparisons.")
        if (rows["significant"] & (rows["low"] <= 0) & (rows["high"] >= 0)).any():
            notes.append("Holm's test is the more sensitive, so it can show a difference whose interval includes 0.")
        title = "Differences on shared items" + (f" ({name})" if name else "")
        yield tabulate("differences", title, rows, columns, notes, 2 + (scale == "categorical"), evaluation.stamp)


def stopping(evaluation: Evaluation) -> str:
    """Say how a study that was free to stop ended, or nothing for any other."""
    record, estimates = evaluation.record, evaluation.estimates
    if record is None or not isinstance(estimates, Sequential):
        return ""
    goal = "the ranking was settled" if record.until == "decided" else f"no interval was wider than {record.width:g}"
    ended = (
        "It stopped early, and" if record.stopped_early else "It did not stop early;" if record.finished else "So far"
    )
    return (
        f"The study was set to stop once {goal}. {ended} the scores count the first {estimates.items:,} of "
        f"{counted(record.outputs['item'].nunique(), 'item')}, in a random order. The intervals are anytime-valid."
    )


def _caveats(evaluation: Evaluation) -> list[str]:
    """Return what a reader of Table 4 alone must still know."""
    systems, record = evaluation.systems, evaluation.record
    undecided = systems["undecided"].sum() if evaluation.results.scale == "binary" and len(systems) else 0
    remarks = {
        "unfinished": record and not record.finished,
        "stopped early": record and record.stopped_early,
        "anytime-valid intervals": isinstance(evaluation.estimates, Sequential),
        "prediction-powered": "human_score" in systems,
        "verdicts by a model of the workers": evaluation.results.method == "model",
        f"{counted(undecided, 'undecided output')} left out": undecided,
    }
    found = "; ".join(remark for remark, applies in remarks.items() if applies)
    return [f"{found}."] if found else []


def _metric_columns(evaluation: Evaluation) -> dict[str, Column]:
    titles = {} if evaluation.metrics is None else evaluation.metrics.titles
    return {title: number(metric) for metric, title in titles.items()}


def _human_columns(evaluation: Evaluation, rows: pd.DataFrame) -> dict[str, Column]:
    scale, places = evaluation.results.scale, digits(evaluation)
    heading = {"binary": "Human" if evaluation.record else "Yes %", "rating": "Mean", "choice": "Best-worst"}[scale]
    columns = {heading: number("score", places), "95% CI": interval("low", "high", places)}
    if scale == "rating":
        columns |= {"SD": number("sd", 3), "z": number("z", 3)}
    if scale == "choice":
        columns |= {"Wins": number("wins", 0), "Losses": number("losses", 0), "Ties": number("ties", 0)}
        columns |= {"Bradley-Terry": number("strength")}
    for name, heading in (("z", "z"), ("strength", "B-T")):
        if f"{name}_low" in rows:  # a study that was free to stop has no valid interval for these
            columns[f"{heading}: 95% CI"] = interval(f"{name}_low", f"{name}_high", places)
    if "human_score" in rows:
        columns |= {"Votes alone": number("human_score", places), "Variance cut %": number("saving", 0)}
    columns["n"] = number("n", 0)
    if "undecided" in rows and rows["undecided"].any():
        columns["Unrated" if scale == "rating" else "Undecided"] = number("undecided", 0)
        if scale == "binary":
            columns["Could be"] = lambda row: f"{figure(row['floor'])} to {figure(row['ceiling'])}"
    return columns


def _labels(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Column]]:
    """Lay a few labels out side by side, and many one below the other."""
    labels = rows["label"].unique().tolist()
    sizes = {"n": number("n", 0), "Undecided": number("undecided", 0)}
    if len(labels) > _MOST_LABELS_ACROSS:
        return rows, {
            "Label": lambda r: r["label"],
            "Percent": number("score"),
            "95% CI": interval("low", "high"),
            **sizes,
        }
    found = rows.set_index(["system", "label"])

    def share(label: Any) -> Column:
        def cell(row: dict[str, Any]) -> str:
            own = found.loc[(row["system"], label)]
            return estimate(own["score"], own["low"], own["high"], 2, 1)

        return cell

    return rows.drop_duplicates("system"), {f"Label {label}": share(label) for label in labels} | sizes


def _notes(evaluation: Evaluation, rows: pd.DataFrame) -> list[str]:
    results, record, metrics = evaluation.results, evaluation.record, evaluation.metrics
    of_quorum = f" of {counted(results.quorum, 'vote')}" if results.quorum else ""
    rule = {"majority": f"the majority{of_quorum}", "plurality": "the most votes", "model": "a model of the workers"}
    notes = {
        "rating": ["Ratings are averaged per output, then over the n outputs; z is standardised within each worker."],
        "choice": ["Best-worst is 100 x (wins - losses) / n votes. Bradley-Terry strengths are log-odds with mean 0."],
    }.get(results.scale, [f"Each output is decided by {rule[results.method]}; n counts the decided ones."])
    notes.extend(filter(None, [stopping(evaluation)]))
    if "human_score" in rows:
        notes.append(
            "Scores are prediction-powered: the votes, corrected by an automatic judge's scores for all items."
        )
    if results.tie_label is not None:
        notes.append(f"An output whose votes decide nothing is given the label {results.tie_label}.")
    if results.scale == "binary" and rows["undecided"].any():
        notes.append("An undecided output is not a no: the last column is the score if all of them went one way.")
    if record and metrics is not None:
        scored = metrics.systems["outputs"]
        each = f"{scored.min():,}" if scored.nunique() == 1 else f"{scored.min():,} to {scored.max():,}"
        if metrics.columns:
            notes.append(f"The metrics use all outputs ({each} a system); people judged the sample counted under n.")
        notes.extend(metrics.notes)
    return notes
