"""The tables that say how far the scores can be trusted: agreement, position, exclusions, workers and metrics."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np
import pandas as pd

from crowdjury.analysis.formatting import DASH, Column, estimate, figure, interval, number, p_text, with_interval
from crowdjury.analysis.report.evaluation import Evaluation, panel_names
from crowdjury.analysis.report.sheet import Sheet, tabulate
from crowdjury.analysis.results import Results
from crowdjury.analysis.votes import Name
from crowdjury.money import from_cents
from crowdjury.wording import listed

_MOST_WORKERS = 200
_MOST_ACROSS = 4
_SCREENED = "failed the listener screen"


def agreement(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield a row for each question where there are few coefficients, and else a row for each coefficient."""
    alike: dict[str, list[Results]] = {}  # questions with the same kind of agreement share a table
    for results in evaluation.questions:
        if len(results.agreement):
            alike.setdefault(results.scorer.agreement_heading, []).append(results)
    for questions in alike.values():
        header, *rows = _coefficients(pd.concat(map(_named_coefficients, questions), ignore_index=True))
        criteria = [name for results in questions for name in results.criteria]
        on = f" on {listed(criteria, 3)}" if criteria and len(alike) > 1 else ""
        notes = list(dict.fromkeys(note for results in questions for note in results.missing_agreement))
        yield Sheet(
            "agreement", f"Agreement between workers{on} [95% interval]", header, rows, notes, 1, evaluation.stamp
        )


def metrics(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield how well each automatic metric agrees with people."""
    if evaluation.metrics is None or evaluation.metric_agreement.empty:
        return
    notes = list(evaluation.metrics.signatures.values())
    for name, rows in evaluation.metric_agreement.groupby("panel", sort=False):
        columns: dict[str, Column] = {"Metric": itemgetter("title"), "Pearson r": number("correlation", 3)}
        columns["95% CI"] = interval(digits=3)
        if rows["auc"].notna().any():
            columns["AUC"] = number("auc", 3)
        columns["Outputs"] = number("n", 0)
        columns["System pairs in order"] = lambda row: f"{row['pairs_agreeing']} of {row['pairs']}"
        title = f"Automatic metrics against people ({name})"
        yield tabulate("metrics", title, rows, columns, notes, 1, evaluation.stamp)


def metric_intervals(evaluation: Evaluation) -> Iterator[Sheet]:
    if (scores := evaluation.metrics) is not None and scores.columns:
        columns: dict[str, Column] = {"Method": itemgetter("system")}
        for metric, title in scores.titles.items():
            columns |= {title: number(metric), f"{title}: 95% CI": interval(f"{metric}_low", f"{metric}_high")}
        columns["Outputs"] = number("outputs", 0)
        title = f"Automatic metrics, with intervals over items ({evaluation.name})"
        yield tabulate("metrics", title, scores.systems, columns, (), 1, evaluation.stamp)


def position(evaluation: Evaluation) -> Iterator[Sheet]:
    for results in evaluation.scored:
        if len(found := results.position):
            columns = _naming(found) | {"Measure": itemgetter("measure")}
            figures = {"Effect": number("effect"), "95% CI": interval(), "p": lambda row: p_text(row["p"])}
            yield tabulate("position", "Position bias", found, columns | figures, (), len(columns), evaluation.stamp)


def exclusions(evaluation: Evaluation) -> Iterator[Sheet]:
    for results in evaluation.scored:
        if len(found := results.exclusions):
            columns, places = _naming(found) | {"System": itemgetter("system")}, results.scorer.digits
            figures = {
                "Reported": with_interval("score", "low", "high", places),
                "With everyone": with_interval("score_all", "low_all", "high_all", places),
                "Shift": number("shift", places),
            }
            title = "Scores without and with the excluded workers [95% interval]"
            yield tabulate("exclusions", title, found, columns | figures, (), len(columns), evaluation.stamp)


def roster(evaluation: Evaluation) -> pd.DataFrame:
    """Return each worker's quality, with their time and pay where a study measured them."""
    quality, screened_out = evaluation.workers, evaluation.screened_out
    if evaluation.record is None:
        if screened_out:
            quality = quality.assign(reason=np.where(quality["worker"].isin(screened_out), _SCREENED, ""))
        if evaluation.hide_workers:
            return quality.assign(pseudonym=list(evaluation.pseudonyms.values()))
        return quality
    known = evaluation.record.workers
    if screened_out:
        removed = known["worker"].isin(screened_out)
        known = known.assign(excluded=known["excluded"] | removed, reason=known["reason"].mask(removed, _SCREENED))
    if evaluation.record.lab:
        known = known.drop(columns="paid", errors="ignore")
    else:
        known = known.assign(paid=known["paid"].map(from_cents))
    merged = known.merge(quality.drop(columns="excluded"), on="worker", how="left")
    return merged.assign(votes=merged["votes"].fillna(0).astype(int), test_set=evaluation.record.test_set)


def anonymous(workers: pd.DataFrame) -> pd.DataFrame:
    """Put pseudonyms, where a roster has them, in place of the workers' ids."""
    return workers.assign(worker=workers["pseudonym"]).drop(columns="pseudonym") if "pseudonym" in workers else workers


def workers(evaluation: Evaluation) -> Iterator[Sheet]:
    everyone = anonymous(roster(evaluation))
    if everyone.empty:
        return
    shown = everyone.sort_values(["excluded", "votes"], ascending=False, kind="stable").head(_MOST_WORKERS)
    columns: dict[str, Column] = {"Worker": itemgetter("worker"), "Status": _status, "Votes": number("votes", 0)}
    optional: dict[str, tuple[str, Column]] = {}
    for results in evaluation.scored:
        suffix, of, places = "", "", results.scorer.digits - 1
        if results.scale != evaluation.results.scale:
            suffix, of = f"_{results.scale}", f" ({results.scale})"
        optional[f"agreement{suffix}"] = results.scorer.agreement_heading + of, number(f"agreement{suffix}", places)
        optional[f"leniency{suffix}"] = f"Leniency{of}", number(f"leniency{suffix}", places)
    optional |= {
        "accuracy": ("Modelled accuracy %", number("accuracy", 1)),
        "checks": ("Checks failed", lambda row: f"{row['checks_failed']} of {row['checks']}"),
        "pages": ("Pages", number("pages", 0)),
        "seconds": ("Minutes", lambda row: figure(row["seconds"] / 60, 1)),
        "paid": ("Paid", itemgetter("paid")),
    }
    columns |= dict(column for name, column in optional.items() if name in shown and shown[name].any())
    notes = ["Each worker is set against the others who judged the same outputs. Disagreeing is not being wrong."]
    if any(heading.startswith("Leniency") for heading in columns):
        notes.append("Leniency is how much higher they voted than those others.")
    if len(shown) < len(everyone):
        notes.append(
            f"These are the {len(shown)} excluded or busiest of {len(everyone):,}; worker_quality.csv has all."
        )
    yield tabulate("workers", f"Workers ({evaluation.name})", shown, columns, notes, 2, evaluation.stamp)


def _named_coefficients(results: Results) -> pd.DataFrame:
    """Return a question's agreement, with a `panel` that says which votes each row is on."""
    found = results.agreement
    names = panel_names(found).replace("", f"All {results.scorer.noun}s")
    if "label" in found:
        names += ": " + found["label"].astype(str)
    return found.assign(panel=names)


def _coefficients(found: pd.DataFrame) -> list[list[str]]:
    """Return the header and the rows of a table of agreement."""
    if (found["distance"] == "interval").any():
        found = found.replace({"statistic": {"Krippendorff's alpha": "Krippendorff's alpha (interval)"}})
    rows = found.to_dict("records")
    columns: dict[str, dict[str, str]] = {}
    for row in rows:
        columns.setdefault(row["statistic"], {})[row["panel"]] = estimate(row["value"], row["low"], row["high"], 3, 3)
    many = len(columns) > _MOST_ACROSS
    if nominal := [row for row in rows if row["statistic"] == "Fleiss' kappa"]:
        columns["Pairs alike %"] = {row["panel"]: figure(100 * row["observed"], 1) for row in nominal}
    columns["n"] = {row["panel"]: figure(row["units"], 0) for row in rows}
    table = [["Votes on", *columns]]
    table += [[name, *(cells.get(name, DASH) for cells in columns.values())] for name in columns["n"]]
    if many and len(table) <= len(columns):
        return [list(row) for row in zip(*table, strict=True)]
    return table


def _naming(frame: pd.DataFrame) -> dict[str, Column]:
    names = {"Test set": "test_set", "Criterion": "criterion", "Label": "label"}
    return {title: itemgetter(name) for title, name in names.items() if name in frame and frame[name].ne("").any()}


def _status(row: Name) -> str:
    remarks = [row.get("reason") or row.get("flags"), "overruled" if row.get("overruled") else ""]
    return "; ".join(filter(None, ["excluded" if row["excluded"] else "counted", *remarks]))
