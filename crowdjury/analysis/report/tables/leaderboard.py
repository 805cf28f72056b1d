"""The tables of a leaderboard: Elo-style ratings, head-to-head results, and the drift between a study's crowds."""

from collections.abc import Iterator
from operator import itemgetter

import pandas as pd

from crowdjury.analysis.formatting import DASH, Column, figure, interval, number
from crowdjury.analysis.report.evaluation import Evaluation, panels
from crowdjury.analysis.report.sheet import Sheet, tabulate, titled
from crowdjury.analysis.results import Results, leaderboard
from crowdjury.analysis.votes import Name

_MOST_PRINTED, _MOST_SHOWN = 8, 20  # systems in a table of head-to-head results: in a terminal, and on the page


def rating_rows(evaluation: Evaluation, results: Results) -> pd.DataFrame:
    return leaderboard.ratings(results, evaluation.record.outputs if evaluation.record else None)


def ratings(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield the Elo-style ratings of each choice. For two systems they add nothing, unless length is controlled."""
    for results in (each for each in evaluation.scored if each.scorer.pairwise):
        for name, rows in panels(rating_rows(evaluation, results)):
            controlled = "controlled_elo" in rows and rows["controlled_elo"].notna().all()
            if len(rows) < 3 and not controlled:
                continue
            columns: dict[str, Column] = {"System": itemgetter("system"), "Elo": number("elo", 0)}
            columns["95% CI"] = interval("elo_low", "elo_high", 0)
            notes = ["Elo is the Bradley-Terry strength with a mean of 1,000; a lead of 400 is odds of ten to one."]
            if controlled:
                columns["At equal length"] = number("controlled_elo", 0)
                columns["Its 95% CI"] = interval("controlled_elo_low", "controlled_elo_high", 0)
                columns |= {"Its rank": number("controlled_rank", 0), "Characters": number("length", 0)}
                notes.append(
                    "At equal length is the rating with the outputs' relative length taken out: twice a rival's "
                    f"length went with {rows['length_effect'].iloc[0]:+z,.0f} points, some of which may be merit."
                )
            else:
                notes.append("Control for length needs outputs of known and differing length: text_a and text_b.")
            yield tabulate("elo", titled("Elo-style ratings", name), rows, columns, notes, 1, evaluation.stamp)


def head_to_head(evaluation: Evaluation, *, only_small: bool = False) -> Iterator[Sheet]:
    """Yield each system's win rate against each other, where there are at least three."""
    for results in (each for each in evaluation.scored if each.scorer.pairwise):
        for name, rows in panels(leaderboard.head_to_head(results)):
            systems = rows["system"].unique().tolist()
            if len(systems) < 3 or (only_small and len(systems) > _MOST_PRINTED):
                continue
            shown = systems[:_MOST_SHOWN]
            cells = {
                (row["system"], row["rival"]): f"{figure(row['win_rate'], 0)} ({_votes(row):,})"
                for row in rows.to_dict("records")
            }
            body = [[f"{n}. {a}", *(cells.get((a, b), DASH) for b in shown)] for n, a in enumerate(shown, 1)]
            notes = ["The percent of votes that the row won against the column, with a tie as half, and their number."]
            if len(shown) < len(systems):
                notes.append(f"These are the first {len(shown)} of {len(systems):,} systems; head_to_head.csv has all.")
            header = ["System", *(f"v. {n}" for n in range(1, len(shown) + 1))]
            yield Sheet("head-to-head", titled("Head to head", name), header, body, notes, 1, evaluation.stamp)


def drift(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield how the outputs that were judged again fared each time."""
    for results in evaluation.scored:
        places = results.scorer.digits
        for name, rows in panels(results.drift):
            columns: dict[str, Column] = {"Addition": number("addition", 0)}
            columns["Corrects"] = lambda row: row["corrects"] or "no score"
            if results.scorer.per_label:
                columns["Label"] = itemgetter("label")
            left = len(columns)
            columns |= {"Before": number("before", places), "Again": number("after", places)}
            columns |= {"Drift": number("drift", places), "95% CI": interval(digits=places), "n": number("n", 0)}
            notes = [
                f"The {results.scorer.score_name} of n earlier outputs, which were judged again among the new ones. "
                "New items need no correction, since one crowd judged every system on them."
            ]
            yield tabulate("drift", titled("Drift", name), rows, columns, notes, left, evaluation.stamp)


def _votes(row: Name) -> int:
    return int(row["wins"] + row["losses"] + row["ties"])
