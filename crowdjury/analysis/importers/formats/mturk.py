"""The results file of a Mechanical Turk batch: one row per assignment, with `Input.` and `Answer.` columns."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from crowdjury.analysis.formatting import figure
from crowdjury.analysis.importers.formats.imported import Format, Imported, headers, kind_of
from crowdjury.analysis.importers.mapping import Answers
from crowdjury.analysis.importers.unused import Unused
from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.names import Wanted, plain
from crowdjury.files.values import each_distinct, to_literal, to_numbers, to_text
from crowdjury.money import Money, to_cents
from crowdjury.wording import listed

_FIELDS = "HITId AssignmentId WorkerId AssignmentStatus SubmitTime WorkTimeInSeconds Reward Approve Reject"
_SPELLING = {plain(name): name for name in _FIELDS.split()}
_ZONES = {"PST": "-0800", "PDT": "-0700", "UTC": "+0000", "GMT": "+0000"}


def _recognises(rows: pd.DataFrame) -> bool:
    """Whether the rows are a results file, whole or not."""
    names = [header.lower() for header in headers(rows)]
    answered = any(name.startswith("answer.") for name in names)
    return answered and ("hitid" in names or not Wanted(["item"]).candidates(names))


def _read(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    rows = _usable(assignments(rows, name), unused)
    asked = [header for header in headers(rows) if header.startswith("Answer.")]
    # The true/false columns of one question's options are also one column.
    asked = [header for header in asked if header.rpartition(".")[0] not in asked]
    only = [Answers({"label": asked[0]})] if len(asked) == 1 and kind_of(rows[asked[0]]) else []
    question = (
        "This is an MTurk results file. Say which answers are the votes, as in --column 'label=Answer.q{n}' "
        "--column 'system=Input.model{n}', or with --map FILE."
    )
    note = "There is no WorkerId, so each assignment counts as a worker. Intervals may be too narrow."
    return Imported(
        rows,
        {"item": "HITId", "worker": "WorkerId" if "WorkerId" in rows else "AssignmentId"},
        answers=only,
        question=None if only else question,
        exact=True,
        notes=() if "WorkerId" in rows else (note,),
        facts=_pay(rows),
    )


def assignments(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the rows with each answer in a column of its own.

    The keys of `Answer.taskAnswers` become columns, and a group of true/false columns such as `Answer.x.yes` and
    `Answer.x.no` gains `Answer.x`, which names the options that were set, joined by "|".
    """
    frame = frame.rename(columns=lambda header: _SPELLING.get(plain(header), header)).astype("str")
    frame = frame.rename(columns=lambda header: re.sub(r"(?i)^(answer|input)\.", lambda m: m[0].capitalize(), header))
    if frame.columns.has_duplicates:
        raise InputError(f"{name} has two columns named {frame.columns[frame.columns.duplicated()][0]!r}. Rename one.")
    if not {"HITId", "AssignmentId"} <= set(frame):
        missing = [
            column for column in ("HITId", "AssignmentId", "WorkerId", "AssignmentStatus") if column not in frame
        ]
        inputs = [] if any(header.startswith("Input.") for header in frame) else ["the Input. columns"]
        raise InputError(
            f"{name} has Answer. columns but is not a full MTurk results file: it lacks {listed(missing + inputs)}, "
            "so answers cannot be traced to HITs and workers. Use the file as it was downloaded, or reshape it into "
            "a table of item, worker and label."
        )
    answers = frame.filter(regex=r"^Answer\.").replace("{}", "")  # how MTurk writes an empty text box
    if "Answer.taskAnswers" in answers:
        answers = _unpacked(answers.pop("Answer.taskAnswers"), name).combine_first(answers).fillna("")
    groups = defaultdict(list)
    for header in answers:
        if header.count(".") > 1 and answers[header].str.lower().isin(["true", "false", ""]).all():
            groups[header.rpartition(".")[0]].append(header)
    chosen = {g: _options_set(answers[hs]) for g, hs in groups.items() if len(hs) > 1 and g not in answers}
    rest = frame[[header for header in frame if not header.startswith("Answer.")]]
    return pd.concat([rest, answers, pd.DataFrame(chosen, index=frame.index)], axis=1)


def _usable(rows: pd.DataFrame, unused: Unused) -> pd.DataFrame:
    """Return the work that counts, in the order in which it was submitted."""
    rows = unused.drop(rows, rows["AssignmentId"] == "", "no assignment id")
    # Of two downloads of one assignment, the later one knows how it was reviewed.
    rows = unused.drop(rows, rows["AssignmentId"].duplicated(keep="last"), "the assignment is listed again later")
    status = rows.get("AssignmentStatus", pd.Series("", rows.index)).str.lower()
    marked = (status != "approved") & (rows.get("Reject", "") != "")
    rows = unused.drop(rows, (status == "rejected") | marked, "rejected work")
    if "SubmitTime" in rows:
        zoned = rows["SubmitTime"].str.replace("|".join(_ZONES), lambda zone: _ZONES[zone[0]], regex=True)
        times = pd.to_datetime(zoned, format="%a %b %d %H:%M:%S %z %Y", errors="coerce", utc=True)
        if times.notna().all():
            rows = rows.iloc[times.argsort(kind="stable")]
    return rows


def _pay(rows: pd.DataFrame) -> dict[str, str]:
    """Return what the usable work earned. The file knows nothing of bonuses or fees."""
    if rows.empty or not {"Reward", "WorkTimeInSeconds"} <= set(rows):
        return {}
    try:
        cents = each_distinct(rows["Reward"], lambda reward: to_cents(reward.replace(",", ".").strip("$ ")), int)
    except InputError:
        return {}
    seconds = to_numbers(rows["WorkTimeInSeconds"])
    timed = (seconds > 0).to_numpy()
    facts = {"Assignments": f"{len(rows):,}", "Rewards, without bonuses or fees": str(Money(int(cents.sum())))}
    if timed.any():
        facts["Working hours"] = figure(seconds[timed].sum() / 3600)
        facts["Hourly wage, over all work"] = str(Money(round(3600 * cents[timed].sum() / seconds[timed].sum())))
        facts["Hourly wage of the median assignment"] = str(
            Money(round(3600 * (cents[timed] / seconds[timed]).median()))
        )
    return facts


def _options_set(flags: pd.DataFrame) -> list[str]:
    options = flags.columns.str.rpartition(".").get_level_values(2).to_numpy()
    return ["|".join(options[row]) for row in flags.apply(lambda cells: cells.str.lower() == "true").to_numpy(bool)]


def _unpacked(cells: pd.Series, name: str) -> pd.DataFrame:
    records, keys = [], set[str]()
    for line, cell in cells.items():
        value = to_literal(cell) if cell else {}
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        if not isinstance(value, dict):
            raise InputError(f"{name}, line {line}: Answer.taskAnswers is not JSON. Mend that cell or empty it.")
        records.append(dict(_leaves("Answer", value)))
        keys.update(records[-1])
        if len(keys) > limits.COLUMNS or len(keys) * len(cells) > limits.CELLS:
            raise InputError(f"{name}, line {line}: Answer.taskAnswers has too many different keys. Split the file.")
    return pd.DataFrame(records, index=cells.index, dtype="str")


def _leaves(name: str, value: object, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and depth < limits.NESTING:
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}", inner, depth + 1)
    else:
        yield name, to_text(value).strip()


RESULTS = Format("an MTurk results file", _recognises, _read)
