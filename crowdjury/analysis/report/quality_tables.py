"""The tables that say how far the scores can be trusted, and what they cost."""

from collections.abc import Iterator
from operator import itemgetter

import pandas as pd

from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation, panels
from crowdjury.analysis.report.score_tables import digits
from crowdjury.analysis.report.sheet import DASH, Column, Sheet, estimate, figure, interval, number, p_text, tabulate
from crowdjury.money import Money, from_cents

_MOST_WORKERS = 200
_MOST_CHARACTERS = 300


def agreement(evaluation: Evaluation) -> Iterator[Sheet]:
    found, rating = evaluation.results.agreement, evaluation.results.scale == "rating"
    rows = []
    for name, own in panels(found):
        coefficients = [estimate(row.value, row.low, row.high, 3, 3) for row in own.itertuples()]
        observed = [] if rating else [figure(100 * own["observed"].iloc[0], 1)]
        rows.append([name or "All outputs", *coefficients, *observed, figure(own["units"].iloc[0], 0)])
    if rows:
        header = ["Votes on", *found["statistic"].unique(), *["Pairs alike %"] * (not rating), "n"]
        notes = ["Ratings are compared by squared distance."] * rating
        yield Sheet("agreement", "Agreement between workers [95% interval]", header, rows, notes, 1, evaluation.stamp)


def metrics(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield how well each automatic metric agrees with people."""
    if evaluation.metrics is None or evaluation.metric_agreement.empty:
        return
    columns: dict[str, Column] = {"Metric": itemgetter("title"), "Pearson r": number("correlation", 3)}
    columns["95% CI"] = interval(digits=3)
    if evaluation.results.scale == "binary":
        columns["AUC"] = number("auc", 3)
    columns["Outputs"] = number("n", 0)
    columns["System pairs in order"] = lambda row: f"{row['pairs_agreeing']} of {row['pairs']}"
    notes = list(evaluation.metrics.signatures.values())
    for name, rows in evaluation.metric_agreement.groupby("panel", sort=False):
        yield tabulate(
            "metrics", f"Automatic metrics against people ({name})", rows, columns, notes, 1, evaluation.stamp
        )


def metric_intervals(evaluation: Evaluation) -> Iterator[Sheet]:
    if (scores := evaluation.metrics) is not None and scores.columns:
        columns: dict[str, Column] = {"Method": itemgetter("system")}
        for metric, title in scores.titles.items():
            columns |= {title: number(metric), f"{title}: 95% CI": interval(f"{metric}_low", f"{metric}_high")}
        columns["Outputs"] = number("outputs", 0)
        title = f"Automatic metrics, with intervals over items ({evaluation.name})"
        yield tabulate("metrics", title, scores.systems, columns, (), 1, evaluation.stamp)


def position(evaluation: Evaluation) -> Iterator[Sheet]:
    if len(found := evaluation.results.position):
        columns = _naming(found) | {"Measure": itemgetter("measure")}
        figures = {"Effect": number("effect"), "95% CI": interval(), "p": lambda row: p_text(row["p"])}
        yield tabulate("position", "Position bias", found, columns | figures, (), len(columns), evaluation.stamp)


def exclusions(evaluation: Evaluation) -> Iterator[Sheet]:
    if len(found := evaluation.results.exclusions):
        columns, places = _naming(found) | {"System": itemgetter("system")}, digits(evaluation)
        figures = {
            "Reported": number("score", places),
            "With everyone": number("score_all", places),
            "95% CI": interval("low_all", "high_all", places),
            "Shift": number("shift", places),
        }
        title = "Scores if the excluded workers counted"
        yield tabulate("exclusions", title, found, columns | figures, (), len(columns), evaluation.stamp)


def cost(evaluation: Evaluation) -> Iterator[Sheet]:
    facts = _accounts(evaluation.record) if evaluation.record else evaluation.facts
    if facts:
        notes = ["Time runs from accepting a page to submitting it."]
        if evaluation.record:
            notes.append("Long breaks are left out, and a recruiter's own times and pay are used where it has them.")
        title = f"Cost and measured wage ({evaluation.name})"
        yield Sheet("cost", title, ["Measure", "Value"], list(facts.items()), notes, stamp=evaluation.stamp)


def roster(evaluation: Evaluation) -> pd.DataFrame:
    """Return each worker's quality, with their time and pay where a study measured them."""
    quality = evaluation.results.workers
    if evaluation.record is None:
        return (
            quality.assign(pseudonym=[f"W{n}" for n in range(1, len(quality) + 1)])
            if evaluation.hide_workers
            else quality
        )
    known = evaluation.record.workers.assign(paid=lambda frame: frame["paid"].map(from_cents))
    merged = known.merge(quality.drop(columns="excluded"), on="worker", how="left")
    return merged.assign(votes=merged["votes"].fillna(0).astype(int), test_set=evaluation.record.test_set)


def anonymous(workers: pd.DataFrame) -> pd.DataFrame:
    """Put pseudonyms, where a roster has them, in place of the workers' ids."""
    return workers.assign(worker=workers["pseudonym"]).drop(columns="pseudonym") if "pseudonym" in workers else workers


def workers(evaluation: Evaluation) -> Iterator[Sheet]:
    everyone, rating = anonymous(roster(evaluation)), evaluation.results.scale == "rating"
    if everyone.empty:
        return
    shown = everyone.sort_values(["excluded", "votes"], ascending=False, kind="stable").head(_MOST_WORKERS)
    columns: dict[str, Column] = {"Worker": itemgetter("worker"), "Status": _status, "Votes": number("votes", 0)}
    optional: dict[str, tuple[str, Column]] = {
        "agreement": ("Correlation", number("agreement")) if rating else ("Agrees %", number("agreement", 1)),
        "leniency": ("Leniency", number("leniency", 2 if rating else 1)),
        "accuracy": ("Modelled accuracy %", number("accuracy", 1)),
        "checks": ("Checks failed", lambda row: f"{row['checks_failed']} of {row['checks']}"),
        "pages": ("Pages", number("pages", 0)),
        "seconds": ("Minutes", lambda row: figure(row["seconds"] / 60, 1)),
        "paid": ("Paid", itemgetter("paid")),
    }
    columns |= dict(column for name, column in optional.items() if name in shown and shown[name].any())
    notes = ["Each worker is set against the others who judged the same outputs. Disagreeing is not being wrong."]
    notes += ["Leniency is how much higher they voted than those others."] * ("Leniency" in columns)
    if len(shown) < len(everyone):
        notes.append(
            f"These are the {len(shown)} excluded or busiest of {len(everyone):,}; worker_quality.csv has all."
        )
    yield tabulate("workers", f"Workers ({evaluation.name})", shown, columns, notes, 2, evaluation.stamp)


def disputed(evaluation: Evaluation) -> Iterator[Sheet]:
    found, results = evaluation.results.disputed, evaluation.results
    if found.empty:
        return
    if evaluation.record and "input" in (outputs := evaluation.record.outputs):
        found = found.merge(outputs[["item", "input"]].drop_duplicates("item"), on="item", how="left")
    names = ["criterion", "item", "input", "system", "system_a", "system_b", "text" if "text" in found else "output"]
    columns = {
        name.replace("_", " ").title(): _shortened(name) for name in [*names, "output_a", "output_b"] if name in found
    }
    words = {1: "yes", 0: "no"} if results.scale == "binary" else {}
    figures: dict[str, Column] = {
        "Votes": lambda row: row["tally"].replace("1:", "yes:").replace("0:", "no:") if words else row["tally"],
        "Verdict": number("label")
        if results.scale == "rating"
        else lambda row: "undecided" if pd.isna(row["label"]) else words.get(row["label"], row["label"]),
    }
    title = f"The most disputed outputs ({evaluation.name})"
    yield tabulate("disputed", title, found, columns | figures, (), len(columns) + 2, evaluation.stamp)


MAKERS = (agreement, metric_intervals, metrics, position, exclusions, cost, workers, disputed)


def spent(record: Record) -> Money:
    accounts = record.accounts
    return Money(accounts.rewards.cents + accounts.bonuses.cents + accounts.fees.cents, accounts.rewards.currency)


def _accounts(record: Record) -> dict[str, str]:
    accounts = record.accounts
    facts = {
        "HITs": f"{accounts.hits:,}",
        "Assignments (rejected)": f"{accounts.assignments:,} ({accounts.rejected:,})",
        "Reward for a page": accounts.reward_per_hit,
        "Rewards": accounts.rewards,
        "Bonuses": accounts.bonuses,
        "Fees": accounts.fees,
        "Total (cap)": f"{spent(record)} ({accounts.cap})",
        "Working hours": figure(accounts.working_hours),
        "Hourly wage, over all work": accounts.hourly_wage or DASH,
        "Hourly wage of the median worker": accounts.median_hourly_wage or DASH,
        "Hourly wage aimed for": accounts.target_hourly_wage,
    }
    return {name: str(value) for name, value in facts.items()}


def _naming(frame: pd.DataFrame) -> dict[str, Column]:
    names = {"Test set": "test_set", "Criterion": "criterion", "Label": "label"}
    return {title: itemgetter(name) for title, name in names.items() if name in frame and frame[name].ne("").any()}


def _status(row: dict) -> str:
    remarks = [row.get("reason") or row.get("flags"), "overruled" if row.get("overruled") else ""]
    return "; ".join(filter(None, ["excluded" if row["excluded"] else "counted", *remarks]))


def _shortened(name: str) -> Column:
    return lambda row: (text := str(row[name]))[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS)
