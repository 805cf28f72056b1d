"""The tables that say whether automatic judges can be trusted."""

from collections.abc import Callable, Iterator
from operator import itemgetter

import pandas as pd

from crowdjury.analysis.formatting import DASH, Column, estimate, figure, number, p_text, with_interval
from crowdjury.analysis.judges.judge import Judge
from crowdjury.analysis.report.evaluation import Evaluation, panel_names
from crowdjury.analysis.report.sheet import Sheet, tabulate
from crowdjury.analysis.votes import Name
from crowdjury.wording import listed

_VERDICTS = {"can": "yes", "cannot": "no", "more votes": "more votes needed"}


def main(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield the alternative annotator test, agreement, the order of systems, and the biases."""
    found = evaluation.validation
    if found.judges:
        yield _test(evaluation)
    if found.questions:
        yield _agreement(evaluation)
    if found.systems:
        yield _ranking(evaluation)
    if found.biases:
        yield _biases(evaluation)


def details(evaluation: Evaluation) -> Iterator[Sheet]:
    """Yield each system's scores by people and by each judge, and how each judge was run."""
    if rows := evaluation.validation.systems:
        digits = max(results.scorer.digits for results in evaluation.scored)
        columns: dict[str, Column] = {
            "System": itemgetter("system"),
            "People": number("score", digits),
            "Judge's score": number("judge_score", digits),
            "People's rank": number("rank", 0),
            "Judge's rank": number("judge_rank", 0),
            "Favour": with_interval("favour", "low", "high", digits),
        }
        note = (
            "Both scores are on the units that both judged. Favour is how much better a system does with the judge "
            "than with people, less the mean of that over systems. Its interval allows for the number of systems."
        )
        yield _sheet("judge-systems", "Systems by people and by judges", evaluation, rows, columns, [note], text=1)
    if described := [row for judge in evaluation.judges for row in _settings(judge)]:
        header = ["Judge", "Setting", "Value"]
        yield Sheet("judge-settings", "How the judges were run", header, described, (), 3, evaluation.stamp)


def _test(evaluation: Evaluation) -> Sheet:
    found = evaluation.validation
    rows = found.judges
    if len(found.questions) > len({row["judge"] for row in found.questions}):
        rows = []
        for pooled in found.judges:
            own = [row | {"test_set": ""} for row in found.questions if row["judge"] == pooled["judge"]]
            rows += [pooled | {"criterion": "all together"}, *own]
    columns: dict[str, Column] = {
        "Stands in": lambda row: _VERDICTS[row["verdict"]],
        "Winning rate": number("winning_rate"),
        "Advantage": number("advantage"),
        "Annotators": number("annotators", 0),
    }
    for heading, count in (("Unreadable", "unreadable"), ("Not asked yet", "unanswered")):
        if any(row[count] for row in found.judges):
            columns[heading] = number(count, 0)
    note = (
        "The alternative annotator test (Calderon, Reichart and Dror 2025). The winning rate is the share of "
        f"annotators whom the judge matches to within epsilon = {evaluation.epsilon:g}, and it passes at 0.5. "
        "Advantage is how often it comes at least as near as one annotator to the others."
    )
    if evaluation.other_answers is not None:
        note += " People's answers other than yes or no count here, as labels of their own."
    return _sheet("judges", "Can a judge stand in for an annotator?", evaluation, rows, columns, [note], text=1)


def _agreement(evaluation: Evaluation) -> Sheet:
    def cell(name: str, digits: int) -> Column:
        return lambda row: estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], digits, digits)

    rows = evaluation.validation.questions
    columns = {
        "Kappa": cell("kappa", 2),
        "Among people": cell("people_kappa", 2),
        "Same answer %": cell("alike", 0),
        "Among people %": cell("people_alike", 0),
        "n": number("units", 0),
    }
    note = (
        "Each figure compares the judge with one person, and the next one person with another, on the same n units. "
        "Kappa is corrected for chance; for ratings it weighs a miss by its square."
    )
    return _sheet("judge-agreement", "Judges' agreement with people [95% interval]", evaluation, rows, columns, [note])


def _ranking(evaluation: Evaluation) -> Sheet:
    found = evaluation.validation
    clear = [row for row in found.systems if row["significant"]]

    def names(question: Name, wanted: Callable[[float], bool]) -> str:
        keys = ("judge", "test_set", "criterion")
        own = [row for row in clear if wanted(row["favour"]) and all(row.get(k) == question.get(k) for k in keys)]
        return listed([row["system"] for row in sorted(own, key=lambda row: -abs(row["favour"]))], 2) or DASH

    rows = [
        row | {"for": names(row, lambda favour: favour > 0), "against": names(row, lambda favour: favour < 0)}
        for row in found.questions
        if "pairs" in row
    ]
    columns: dict[str, Column] = {
        "Favours": itemgetter("for"),
        "Disfavours": itemgetter("against"),
        "Kendall's tau": number("kendall_tau"),
        "Pairs in order": lambda row: f"{row['pairs_in_order']:,} of {row['pairs']:,}",
        "Same best": lambda row: "yes" if row["same_best"] else "no",
    }
    note = "A judge favours a system that it scores clearly better than people do, beyond its leniency toward all."
    return _sheet(
        "judge-ranking", "Do judges rank the systems as people do?", evaluation, rows, columns, [note], text=2
    )


def _biases(evaluation: Evaluation) -> Sheet:
    found = evaluation.validation
    columns: dict[str, Column] = {
        "Toward": lambda row: row["measure"].partition(" for ")[2],
        "Points": with_interval("effect", "low", "high"),
        "p": lambda row: DASH if pd.isna(row["p"]) else p_text(row["p"]),
        "n": number("units", 0),
    }
    notes = ["Points are what the judge gives beyond what people give: of the score, or of the chance to be chosen."]
    for row in found.questions:
        if "changed_with_order" in row:
            on = f" on {row['criterion']}" if row.get("criterion") else ""
            changed = figure(row["changed_with_order"], 0)
            notes.append(
                f"{row['judge']} changed its answer{on} in {changed}% of pairs when the outputs changed places."
            )
    if all(row["bias"] != "length" for row in found.biases):
        notes.append("Bias toward length needs the outputs' texts, in the columns text_a and text_b.")
    return _sheet("judge-bias", "Judges' biases [95% interval]", evaluation, found.biases, columns, notes, text=1)


def _settings(judge: Judge) -> Iterator[list[str]]:
    if judge.source:
        yield [judge.name, "file", judge.source]
    if judge.settings:
        yield [judge.name, "settings", ", ".join(f"{key}: {value}" for key, value in judge.settings.items())]
    for prompt in judge.prompts:
        yield [judge.name, "prompt", prompt]


def _sheet(
    key: str,
    title: str,
    evaluation: Evaluation,
    rows: list[Name],
    columns: dict[str, Column],
    notes: list[str],
    text: int = 0,
) -> Sheet:
    """Lead each row with its judge, and its question where there are several. The first `text` columns are words."""
    frame = pd.DataFrame(rows)
    if "test_set" in frame and frame["test_set"].nunique() < 2:
        frame = frame.drop(columns="test_set")
    frame["question"] = panel_names(frame)
    names: dict[str, Column] = {"Judge": itemgetter("judge")}
    if frame["question"].nunique() > 1 or len(evaluation.scored) > 1:
        names["Question"] = itemgetter("question")
    if evaluation.record:
        title = f"{title} ({evaluation.name})"
    return tabulate(key, title, frame, names | columns, notes, len(names) + text, evaluation.stamp)
