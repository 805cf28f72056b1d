"""Sentences that tell whoever runs `analyze` how their file was read."""

from collections.abc import Sequence

import pandas as pd

from crowdjury.analysis.importers import labels, sets
from crowdjury.analysis.importers.fields import option
from crowdjury.analysis.importers.layout import SYSTEM_PART, AnswerTable
from crowdjury.analysis.importers.mapping import FIELDS, SYSTEM_FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.questions import QuestionVotes
from crowdjury.analysis.results import Results
from crowdjury.analysis.votes import distinct
from crowdjury.files.names import plain
from crowdjury.wording import counted, listed

_REFERENCE_NAMES = ("reference", "hiddenreference", "hiddenref", "ref")


def on_columns(title: str, table: AnswerTable) -> str:
    """Say which format the file has, and which column gave each field."""
    headers: dict[str, dict[str, None]] = {}
    for family in table.families:
        for key, header in family.columns.items():
            field = "system" if key.startswith(SYSTEM_PART) else key
            headers.setdefault(field, {})[repr(header[:40].strip())] = None
    parts = [f"{key} from {listed(list(headers[key]), 6)}" for key in FIELDS if key in headers]
    if named := [key for key in ("item", "criterion") if key in table.families[0].names]:
        parts.insert(1, f"each of these is one {named[0]}")
    return f"Read {title} as {table.format.title}: {'; '.join(parts)}."


def on_scale(question: QuestionVotes, results: Results, table: AnswerTable, options: Options, method: str) -> str:
    """Say what kind of answer a question's votes were taken for, and how to read them otherwise."""
    found, measure, whose = results.coded.labels, question.measure, _whose(question, table)
    guessed = not options.scale and not table.imported.scale and method == "majority" and options.tie_label is None
    if measure.scale == "rating":
        direction = "lower" if measure.lower_is_better else "higher"
        # Adding 0 turns -0.0 into 0.0.
        line = f"{whose} are ratings from {found.min() + 0:g} to {found.max() + 0:g}, and {direction} is better."
        if not measure.lower_is_better and options.lower_is_better is None and not table.imported.scale:
            line += " If lower is, pass --lower-is-better."
        if guessed and len(found) <= labels.MOST_POINTS and found.max() - found.min() < labels.MOST_POINTS:
            line += " To take a majority, pass --scale categorical."
        return line + _on_hidden_reference(results)
    if measure.scale == "categorical":
        line = f"{whose} are categories: {listed([repr(label) for label in found.tolist()], 8)}."
        return f"{line} To average them, pass --scale rating." if guessed and found.dtype.kind in "if" else line
    kinds = {
        "binary": f"yes or no, and {'no' if measure.lower_is_better else 'yes'} is better",
        "choice": f"choices of the {'worse' if measure.lower_is_better else 'better'} of two systems",
        "ranking": "rankings, with 1 for the best",
        "best_worst": "choices of the best and the worst of a set",
        "multiple": "sets of categories",
        "spans": "error spans, and a lower penalty is better. --weight changes what an error costs",
        "unscored_spans": "error spans, which are counted but not scored. --weight gives them penalties",
    }
    return f"{whose} are {kinds.get(measure.scale, 'texts')}."


def _counted_workers(results: Results) -> list[str]:
    return results.coded.workers[pd.unique(results.scorer.votes.worker)].tolist()


def on_counts(questions: Sequence[Results], left_out: int) -> str:
    """Say how many votes, workers, items and systems count."""
    votes = sum(results.votes for results in questions if results.scorer.scored)
    workers = {worker for results in questions for worker in _counted_workers(results)}
    items = max(distinct(results.coded.item) for results in questions)
    units = [results.coded.units for results in questions]
    systems = {name for own in units for side in SYSTEM_FIELDS if side in own for name in own[side].unique()}
    systems = systems.union(*map(sets.systems_in, units))
    line = f"{counted(votes, 'vote')} by {counted(len(workers), 'worker')} on {counted(items, 'item')}"
    if systems:
        line += f" and {counted(len(systems), 'system')}"
    return f"{line}; {left_out:,} more left out, as the notes say." if left_out else f"{line}."


def _whose(question: QuestionVotes, table: AnswerTable) -> str:
    """Name a question's votes by their criteria, if the table has others too."""
    if "criterion" in question.votes and len(question.votes) < len(table.answers):
        own = [str(criterion) for criterion in question.votes["criterion"].unique()]
        if len(own) < table.answers["criterion"].nunique():
            return f"The votes on {listed(own, 6)}"
    return "The votes"


def _on_hidden_reference(results: Results) -> str:
    units = results.coded.units
    if results.question.screen or "system" not in units or results.coded.labels.max() != 100:
        return ""
    for system in map(str, units["system"].unique()):
        if plain(system) in _REFERENCE_NAMES:
            return f" If this is a MUSHRA test, screen its listeners with --hidden-reference {option(system)}."
    return ""
