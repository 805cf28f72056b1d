"""Votes from elsewhere, cleaned as the user asks and ready for a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from crowdjury.analysis.importers import labels, layout, screening
from crowdjury.analysis.importers.formats import known
from crowdjury.analysis.importers.layout import Laid
from crowdjury.analysis.importers.mapping import FIELDS
from crowdjury.analysis.importers.options import Options
from crowdjury.analysis.importers.screening import SYSTEMS
from crowdjury.analysis.importers.unused import Unused, first_place
from crowdjury.analysis.report.build import Report
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.results import Results, evaluate
from crowdjury.analysis.votes import distinct
from crowdjury.errors import InputError
from crowdjury.files import remarks
from crowdjury.files.names import plain
from crowdjury.files.oddities import remark_on_lookalikes
from crowdjury.files.tables import Source
from crowdjury.files.values import one_spelling, printable, to_numbers, to_yes_no
from crowdjury.wording import counted, listed

_NAMES = ("label", "item", "worker", "criterion", *SYSTEMS)  # a vote needs each of these that the table has


@dataclass(frozen=True)
class _Question:
    """The votes of the criteria that share a scale and a direction."""

    votes: pd.DataFrame
    header: str
    scale: str
    lower_is_better: bool


def report_on(sources: Sequence[Source], options: Options, method: str, *, worker_ids: bool) -> Report:
    """Read files of one format, and analyse them together. The report's hints say how they were read."""
    unused, scales, notes, analysed = Unused(), [], [], []
    others: list[pd.DataFrame] = []
    with remarks.collected() as remarked:
        laid = layout.lay_out(sources, options, unused)
        votes = _named(laid.answers, unused)
        votes = unused.drop(votes, labels.are_among(votes["label"], options.missing), "a missing-value code")
        _check_any(votes, laid.name, unused)
        screening.check_names(votes, options)
        origin, synthetic = _origin(votes, laid.name)
        for question in _questions(votes, laid, options, method):
            own = _labelled(question, laid, options, unused)
            if question.scale == "binary" and len(own) < len(question.votes):
                others.append(labels.other_words(question.votes, options.relabel))
            own = screening.screened(own, question.scale, options, unused)
            _check_any(own, laid.name, unused)
            try:
                results = _evaluated(own, question, laid, method, options)
            except InputError as error:
                raise InputError(f"{laid.name}: {error}") from None
            keep = options.repeats or laid.imported.repeats
            results, repeated = screening.without_repeats(results, own, laid, keep, unused)
            analysed.append(results)
            notes += repeated
            scales.append(_scale_line(question, results, laid, options, method))
    if options.clip:
        notes.append("Labels were clipped to the range {:g} to {:g}.".format(*options.clip))
    title = listed([Path(str(s)).name if not isinstance(s, pd.DataFrame) else "The DataFrame" for s in sources], 3)
    evaluation = Evaluation(
        title,
        origin,
        analysed[0] if len(analysed) == 1 else tuple(analysed),
        synthetic=synthetic,
        notes=(*laid.imported.notes, *notes, *unused.notes()),
        facts=laid.imported.facts,
        hide_workers=not worker_ids,
        other_answers=pd.concat(others) if any(map(len, others)) else None,
    )
    left_out = unused.frame()
    hints = (_columns_line(title, laid), *scales, _counts_line(analysed, len(left_out)), *laid.hints, *remarked)
    return Report((evaluation,), left_out, hints)


def _named(votes: pd.DataFrame, unused: Unused) -> pd.DataFrame:
    """Drop the votes that lack a name, and give each name one printable spelling."""
    for key in (*_NAMES, "test_set", "document"):
        if key in votes:
            if key in _NAMES:
                votes = unused.drop(votes, votes[key] == "", f"no {key}")
            votes = votes.assign(**{key: printable(one_spelling(votes[key]), keep="\t\n\r" if key == "item" else "")})
    if "document" in votes and (alone := votes["document"] == "").any():  # such an item is a document of its own
        votes = votes.assign(
            document=votes["document"].astype("str").mask(alone, "item " + votes["item"].astype("str"))
        )
    if sides := [pd.Series(votes[side].unique(), dtype="str") for side in SYSTEMS if side in votes]:
        remark_on_lookalikes(pd.concat(sides), "systems")
    for key, kind in (("item", "items"), ("worker", "workers"), ("criterion", "criteria")):
        if key in votes:
            remark_on_lookalikes(votes[key], kind)
    return votes


def _check_any(votes: pd.DataFrame, name: str, unused: Unused) -> None:
    if votes.empty:
        raise InputError(" ".join([f"{name} has no usable vote.", *unused.notes(), "Check the file and the options."]))


def _questions(votes: pd.DataFrame, laid: Laid, options: Options, method: str) -> list[_Question]:
    """Part the votes by kind of answer. Criteria that are all numbers stay together, whatever values each has."""
    header = laid.families[0].columns["label"]
    voted = method != "majority" or options.tie_label is not None

    def kind(own: pd.DataFrame, title: str) -> tuple[str, bool]:
        lower = options.lower_is_better
        if lower is None:
            lower = laid.imported.lower_is_better or plain(title) in layout.LOWER_IS_BETTER
        written = labels.Labels.of(own["label"], options.relabel)
        if scale := options.scale or (None if voted else laid.imported.scale):
            return scale, lower
        if laid.imported.sets and written.texts.str.startswith('["').any():
            return "multiple", lower
        rated = laid.format is known.EXPORT and "criterion" in own and written.are_numbers and not voted
        if rated and ("entry" in own or not written.texts.isin(["0", "1"]).all()):
            return "rating", lower  # an export with `entry` names criteria only for ratings
        scale = labels.guess_scale(written, own, title, voted=voted)
        labels.check_guess(written, scale, title, laid.name)
        return scale, lower

    groups: dict[tuple[object, bool], list[pd.DataFrame]] = {}
    if "criterion" in votes:
        for criterion, own in votes.groupby("criterion", sort=False, observed=True):
            numbers = labels.Labels.of(own["label"], options.relabel).are_numbers
            lower = options.lower_is_better is None and plain(str(criterion)) in layout.LOWER_IS_BETTER
            shape = "numbers" if numbers else kind(own, header)[0]
            groups.setdefault((shape, lower), []).append(own)
    if len(groups) < 2:
        return [_Question(votes, header, *kind(votes, header))]
    questions = []
    for parts in groups.values():
        own, title = pd.concat(parts), str(parts[0]["criterion"].iloc[0])
        questions.append(_Question(own, title, *kind(own, title)))
    return questions


def _labelled(question: _Question, laid: Laid, options: Options, unused: Unused) -> pd.DataFrame:
    votes, scale = question.votes, question.scale
    written = labels.Labels.of(votes["label"], options.relabel)
    if scale == "choice" and "system_a" not in votes:
        raise InputError("Pairwise choices need system_a and system_b. Name their columns with --column.")
    ends = None if options.clip else options.rating_range or laid.imported.rating_range
    unvouched = not options.rating_range and not laid.imported.lower_is_better  # MQM penalties have a long tail
    if scale == "rating" or (scale == "categorical" and not options.scale):
        labels.check_on_scale(written, votes, ends, far_off=unvouched, rating=scale == "rating")
    converted = labels.convert(written, votes, scale, options.clip)
    votes = votes.assign(label=converted)
    if (missing := converted.isna().to_numpy()).any():
        votes = unused.drop(votes, missing, labels.unreadable(written, missing, scale, first_place(votes, missing)))
    return votes


def _evaluated(votes: pd.DataFrame, question: _Question, laid: Laid, method: str, options: Options) -> Results:
    counts = {name: to_numbers(votes[name].astype("str")) for name in ("position", "page_size", "nth") if name in votes}
    if "nth" in counts:
        counts["nth"] = counts["nth"].fillna(0)
    kept = dict.fromkeys([*FIELDS, "entry", "unit", "left", "text_a", "text_b", *options.by])
    way = next((way for way in ("adaptive", "thrifty") if "way" in votes and votes["way"].eq(way).any()), "fixed")
    rating_range = options.clip or options.rating_range or laid.imported.rating_range
    return evaluate(
        votes.filter(list(kept)).assign(**counts),
        question.scale,
        method=method,
        quorum=options.quorum,
        tie_label=labels.tie(options.tie_label, question.scale, votes["label"]),
        way=way,
        rating_range=rating_range if question.scale == "rating" else None,
        lower_is_better=question.lower_is_better,
        claim=options.claim,
        by=tuple(options.by),
    )


def _origin(votes: pd.DataFrame, name: str) -> tuple[str, bool]:
    """Return what an exported table says of its own votes."""
    origins = set(votes["origin"].unique()) if "origin" in votes else set()
    rehearsed = sorted(origins & {"simulated", "sandbox"})
    if rehearsed and origins - set(rehearsed):
        raise InputError(f"{name} mixes {rehearsed[0]} votes with real ones, which never share a table. Separate them.")
    synthetic = "synthetic" in votes and bool((to_yes_no(votes["synthetic"].astype("str")) == 1).any())
    return rehearsed[-1] if rehearsed else "live" if origins == {"live"} else "file", synthetic


def _columns_line(title: str, laid: Laid) -> str:
    sources: dict[str, dict[str, None]] = {}
    for family in laid.families:
        for key, header in family.columns.items():
            if key in FIELDS or key.startswith(" "):
                sources.setdefault("system" if key.startswith(" ") else key, {})[repr(header[:40])] = None
    parts = [f"{key} from {listed(list(sources[key]), 6)}" for key in FIELDS if key in sources]
    parts += [f"each of these is one {key}" for key in ("item", "criterion") if key in laid.families[0].names][:1]
    if len(parts) > len(sources):
        parts.insert(1, parts.pop())
    return f"Read {title} as {laid.format.title}: {'; '.join(parts)}."


def _scale_line(question: _Question, results: Results, laid: Laid, options: Options, method: str) -> str:
    found, scale = results.coded.labels, question.scale
    votes = question.votes
    whose = "The votes"
    if (
        "criterion" in votes
        and len(votes) < len(laid.answers)
        and laid.answers["criterion"].nunique() > (len(own := votes["criterion"].unique()))
    ):
        whose = f"The votes on {listed([str(criterion) for criterion in own], 6)}"
    open_to_doubt = not options.scale and not laid.imported.scale and method == "majority" and options.tie_label is None
    if scale == "rating":
        direction = "lower" if question.lower_is_better else "higher"
        line = f"{whose} are ratings from {found.min() + 0:g} to {found.max() + 0:g}, and {direction} is better."
        if not question.lower_is_better and options.lower_is_better is None and not laid.imported.scale:
            line += " If lower is, pass --lower-is-better."
        if open_to_doubt and len(found) <= labels.MOST_POINTS:
            line += " To take a majority, pass --scale categorical."
        return line
    if scale == "categorical":
        line = f"{whose} are categories: {listed([repr(label) for label in found.tolist()], 8)}."
        return line + (" To average them, pass --scale rating." if open_to_doubt and found.dtype.kind in "if" else "")
    better = "no" if question.lower_is_better else "yes"
    kinds = {
        "binary": f"yes or no, and {better} is better",
        "choice": f"choices of the {'worse' if question.lower_is_better else 'better'} of two systems",
        "multiple": "sets of categories",
    }
    return f"{whose} are {kinds.get(scale, 'texts')}."


def _counts_line(analysed: Sequence[Results], left_out: int) -> str:
    votes = sum(results.votes for results in analysed)
    workers = {worker for results in analysed for worker in results.coded.workers.tolist()}
    units = [results.coded.units for results in analysed]
    systems = {name for own in units for side in SYSTEMS if side in own for name in own[side].unique()}
    line = f"{counted(votes, 'vote')} by {counted(len(workers), 'worker')}"
    line += f" on {counted(max(distinct(results.coded.item) for results in analysed), 'item')}"
    line += f" and {counted(len(systems), 'system')}" if systems else ""
    return line + (f"; {left_out:,} more left out, as the notes say." if left_out else ".")
