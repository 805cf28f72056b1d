"""The methods paragraph, sentence by sentence. Each states what was measured, or leaves a blank for the researcher."""

import re
from collections.abc import Callable, Sequence
from math import comb

import numpy as np
import pandas as pd

from crowdjury.analysis.conduct import Protocol
from crowdjury.analysis.formatting import DASH, estimate
from crowdjury.analysis.report.evaluation import Evaluation, panel_names, panels, stacked
from crowdjury.analysis.report.prose import participants
from crowdjury.analysis.report.prose.phrases import between, either, joined, language_name
from crowdjury.analysis.results import Results
from crowdjury.analysis.votes import Name
from crowdjury.wording import counted, listed

_BASES = {
    "paired": "on shared items",
    "leniency removed": "by regression with a fixed effect for each rater",
    "unpaired, leniency removed": "unpaired, with a fixed effect for each rater",
    "Bradley-Terry": "through their Bradley-Terry strengths",
}
_WAYS = {
    "thrifty": "Votes were bought only until the majority was certain.",
    "adaptive": "Further votes were bought where a model of the workers was least sure.",
}
_PAGE_HOLDS = {
    "item": "All of an item's outputs were on one page.",
    "document": "A page held one system's outputs for a whole document, in their order.",
}
_MOST_NAMES, _MOST_SYSTEMS = 100, 20


def methods(evaluation: Evaluation) -> str:
    """Return the methods paragraph."""
    steps = (
        _warning,
        _writing,
        _sample,
        _procedure,
        selection,
        _pairing,
        _blinding,
        presentation,
        participants.recruitment,
        participants.screening,
        participants.practice,
        participants.sharing,
        _cleaning,
        participants.exclusion,
        _collection,
        aggregation,
        _drift,
        inference,
        reliability,
        participants.pay,
        _amendments,
    )
    return joined(*(step(evaluation) for step in steps))


def headline(evaluation: Evaluation) -> dict[str, str]:
    """Return the few figures that head a report."""
    record, items = evaluation.record, _judged_items(evaluation)
    sizes = {"Systems": len(evaluation.system_names), "Items": items, "Votes": evaluation.votes}
    facts = {name: f"{size:,}" for name, size in (sizes | {"Workers": len(participants.voters(evaluation))}).items()}
    if record is None or record.lab:
        return facts
    return facts | {"Cost": str(record.accounts.total), "Hourly wage": str(record.accounts.hourly_wage or DASH)}


def selection(evaluation: Evaluation) -> str:
    """Say which of the items and outputs that the study was given went to workers."""
    if (record := evaluation.record) is None:
        return ""
    protocol, items = record.protocol, ""
    if protocol.items_left_out and record.items is not None:
        drawn, given = len(record.items), len(record.items) + protocol.items_left_out
        items = f"The study drew {drawn:,} of {counted(given, 'item')} at random, with seed {record.seed}."
    outputs = record.outputs[record.outputs["system"] != record.human_system]
    if outputs.empty:
        return items
    each, left_out = outputs.groupby(["item", "system"], observed=True).size().max(), protocol.outputs_left_out
    if left_out == 0:
        return joined(items, "The systems' outputs for an item were not subsampled.")
    drawn_outputs = f"drew {each:,} at random for each item, with seed {record.seed}"
    if left_out is None:
        return joined(items, f"Where a system had more than {counted(each, 'output')}, the study {drawn_outputs}.")
    return joined(items, f"Of each system's outputs, the study {drawn_outputs}, which left out {left_out:,}.")


def page_contents(evaluation: Evaluation) -> str:
    """Say what the submitted pages held, where that is on record."""
    if evaluation.record is None or (pages := evaluation.record.protocol.pages) is None:
        return joined(_blinding(evaluation), presentation(evaluation))
    checks = f", and {between(pages.checks, 'hidden check')}" if pages.checks[1] else ""
    return joined(
        f"A page was about {between(pages.items, 'item')}{checks}.", _blinding(evaluation), presentation(evaluation)
    )


def aggregation(evaluation: Evaluation) -> str:
    def describe(results: Results) -> str:
        return joined(results.scorer.aggregation_sentence if results.scorer.scored else "", results.adjudication_note)

    return by_question([results for results in evaluation.questions if results.votes and describe(results)], describe)


def inference(evaluation: Evaluation) -> str:
    answered = [results for results in evaluation.scored if results.votes]
    intervals = by_question(answered, lambda results: results.inference.description(results.sizes))
    compared = evaluation.comparisons.dropna(subset="difference")
    if compared.empty:
        return intervals
    ways = either([_BASES.get(basis, basis) for basis in compared["basis"].dropna().unique()])
    correction = "Holm's" if compared["p_adjusted"].notna().any() else "Bonferroni's"
    several_pairs = compared.duplicated(compared.columns.intersection(["test_set", "criterion", "label"])).any()
    corrected = f", with {correction} correction for the number of pairs" if several_pairs else ""
    return joined(intervals, f"Systems are compared {ways}{corrected}.")


def reliability(evaluation: Evaluation) -> str:
    agreement = stacked([_reported_coefficients(results) for results in evaluation.questions]).dropna(subset="value")
    if "label" in agreement:  # sets of categories have coefficients for each, which only the table has room for
        agreement = agreement[agreement["label"].isna()]
    several, found = panel_names(agreement).nunique() > 1 or len(evaluation.scored) > 1, []
    for name, rows in panels(agreement):
        values = [_coefficient(row, name_distance=rows["distance"].nunique() > 1) for row in rows.to_dict("records")]
        about = rows["criterion"].iloc[0] if several and evaluation.record else name
        found.append(f"for {about}, {listed(values)}" if several else listed(values))
    if not found:
        return ""
    basis = ", on the votes that every output got," if evaluation.results.rules.way == "thrifty" else ""
    return f"Agreement{basis} was as follows: {'; '.join(found)}."


def by_question(questions: Sequence[Results], describe: Callable[[Results], str]) -> str:
    """Return the one description that fits all the questions, or else each under the names of those that it fits."""
    names: dict[str, list[str]] = {}
    for results in questions:
        names.setdefault(describe(results), []).extend(results.criteria)
    if len(names) < 2:
        return "".join(names)
    return joined(
        *(f"For {listed(own, _MOST_NAMES)}: {text.removesuffix('.')}." for text, own in names.items() if text)
    )


def conditions(evaluation: Evaluation) -> str:
    """Say which questions not every worker had to answer."""
    sentences = []
    for question in (results.question for results in evaluation.questions if not results.question.required):
        terms = [f"asked only when {question.condition}"] if question.condition else []
        if question.optional:
            terms.append("optional")
        sentences.append(f"{joined('The question', question.name)} was {listed(terms)}.")
    return joined(*sentences)


def presentation(evaluation: Evaluation) -> str:
    """Say what a page kept together, what it required of listening or viewing, and what language it was in."""
    if evaluation.record is None:
        return ""
    protocol = evaluation.record.protocol
    return joined(_PAGE_HOLDS.get(protocol.page_holds, ""), *protocol.media_rules, _language(protocol))


def _language(protocol: Protocol) -> str:
    if protocol.own_catalogue:
        language = f"in {language_name(protocol.language)}, " if protocol.language else ""
        return f"The pages' fixed texts were {language}as the researchers' own catalogue gave them."
    if protocol.language is None or protocol.language.startswith("en"):
        return ""
    return f"The pages' fixed texts were in {language_name(protocol.language)}, machine-translated from English."


def _reported_coefficients(results: Results) -> pd.DataFrame:
    return results.agreement[results.agreement["statistic"].isin(results.scorer.reported_coefficients)]


def _coefficient(row: Name, *, name_distance: bool) -> str:
    distance = f" ({row['distance']})" if name_distance and row["distance"] in ("nominal", "interval") else ""
    return f"{row['statistic']}{distance} {estimate(row['value'], row['low'], row['high'], 2, 2)}"


def _procedure(evaluation: Evaluation) -> str:
    return joined(*dict.fromkeys(results.scorer.procedure_sentence for results in _answered(evaluation)))


def _warning(evaluation: Evaluation) -> str:
    stamp = f"[{evaluation.stamp}: a rehearsal, not a result.]" if evaluation.stamp else ""
    unfinished = evaluation.record is not None and not evaluation.record.finished
    return joined(stamp, "[The run is not finished, so these figures may change.]" if unfinished else "")


def _writing(evaluation: Evaluation) -> str:
    if evaluation.record is None or (written := evaluation.record.written) is None:
        return ""
    writers, items = counted(written["worker"].nunique(), "worker"), counted(written["item"].nunique(), "item")
    wrote = f"{writers} wrote {counted(len(written), 'text')} for {items}."
    if not _answered(evaluation):
        return f"In the writing task, {wrote}"
    return f"First, {wrote} These were judged as one more system, never by their own writers."


def _answered(evaluation: Evaluation) -> list[Results]:
    return [results for results in evaluation.collected if results.votes]


def _judged_items(evaluation: Evaluation) -> int:
    cast = [results.scorer.votes for results in _answered(evaluation)]
    if len(cast) == 1:
        return _answered(evaluation)[0].items
    return len({item for votes in cast for item in votes.item_names[np.bincount(votes.item).nonzero()[0]]})


def _sample(evaluation: Evaluation) -> str:
    if not (answered := _answered(evaluation)):
        return "No output has been judged."
    outputs, pairs, sets = (len(evaluation.judged_units(about)) for about in ("output", "pair", "set"))
    judged = [counted(outputs, "output")] if outputs else []
    if pairs:
        judged.append(f"{counted(pairs, 'pair')} of outputs")
    if sets:
        judged.append(f"{counted(sets, 'set')} of outputs")
    what, systems = counted(_judged_items(evaluation), "item"), evaluation.system_names
    if judged:
        whose = (
            f" from {counted(len(systems), 'system')} ({listed(systems, _MOST_SYSTEMS)})"
            if set(systems) - {"all"}
            else ""
        )
        what = f"{listed(judged)}{whose} for {what}"
    asked: dict[tuple[str, str], list[str]] = {}
    for results in answered:
        asked.setdefault((results.scorer.noun, results.scorer.task_phrase), []).extend(results.criteria)
    if len(asked) == 1:
        ((_, phrase), names) = asked.popitem()
        how = f"{phrase}, for {listed(names, _MOST_NAMES)}" if names else phrase
        return joined(f"Workers judged {what} {how}.", conditions(evaluation))
    if len({noun for noun, _ in asked}) == 1:
        ways = [f"{phrase} ({listed(names, _MOST_NAMES)})" for (_, phrase), names in asked.items()]
        return joined(f"Workers judged {what} {listed(ways, _MOST_NAMES)}.", conditions(evaluation))
    ways = [f"about {noun}s {phrase} ({listed(names, _MOST_NAMES)})" for (noun, phrase), names in asked.items()]
    return joined(f"Workers judged {what}. They answered {'; '.join(ways)}.", conditions(evaluation))


def _blinding(evaluation: Evaluation) -> str:
    record = evaluation.record
    if record is None or not any(
        results.question.about in ("output", "pair", "set") for results in _answered(evaluation)
    ):
        return ""
    if record.protocol.own_template:  # it is never given the systems' names, but it decides the order
        return "Outputs were shown without system names, on a page made from the researchers' own template."
    if record.protocol.page_holds == "document":
        return "Outputs were shown without system names."
    return "Each item's outputs were shown without system names, in a random order for each worker."


def _collection(evaluation: Evaluation) -> str:
    record, answered = evaluation.record, _answered(evaluation)
    scored = [results for results in answered if results.scorer.scored]
    texts = sum(len(listing) for results in answered if (listing := results.scorer.listing()) is not None)
    comments = f"Workers gave {counted(texts, 'answer')} in free text." if texts else ""
    if not scored:
        return comments
    when = ""
    if record and record.last_answer and record.origin != "simulated":
        first, last = (f"{moment:%Y-%m-%d}" for moment in (record.started, record.last_answer))
        when = f" on {first}" if first == last else f" between {first} and {last} (UTC)"
    voters, votes = counted(len(participants.voters(evaluation)), "worker"), counted(evaluation.votes, "vote")
    cast = f"We count {votes}, cast by {voters}{when}: {_votes_per_unit(scored)}."
    shared = ""
    if (distinct := sum(results.votes for results in scored)) < evaluation.votes:
        shared = (
            "A text that occurred more than once for an item was shown once and credited to each occurrence, "
            f"so these votes come from {counted(distinct, 'answer')}."
        )
    return joined(cast, _WAYS.get(scored[0].rules.way, ""), shared, comments)


def _votes_per_unit(questions: Sequence[Results]) -> str:
    """Write "3 for each output on each of fluency and meaning", and so on for questions that got other numbers."""
    names: dict[str, list[str]] = {}
    for results in questions:
        cast = results.scorer.votes.per_unit()
        cast = cast[cast > 0]
        if not results.question.required:
            amount = f"{cast.sum():,}"
        elif cast.min() == cast.max():
            amount = f"{cast.min():,} for each {results.scorer.noun}"
        else:
            amount = f"{cast.min():,} to {cast.max():,} (mean {cast.mean():.2f}) for each {results.scorer.noun}"
        names.setdefault(amount, []).extend(results.criteria)
    parts = []
    for amount, own in names.items():
        if len(own) > 1:
            parts.append(f"{amount} on each of {listed(own, _MOST_NAMES)}")
        else:
            parts.append(f"{amount} on {own[0]}" if own and len(questions) > 1 else amount)
    return "; ".join(parts)


def _cleaning(evaluation: Evaluation) -> str:
    """Say what was done to a file's votes before they were counted."""
    notes = () if evaluation.record else evaluation.notes
    return " ".join(re.sub(r" \(lines? [^()]*\)\.$", ".", note).replace("Left out", "We left out") for note in notes)


def _pairing(evaluation: Evaluation) -> str:
    """Say which systems met in a study, unless all did on every item."""
    if evaluation.record is None or (pairs := evaluation.judged_units("pair")).empty:
        return ""
    met = {(item, frozenset(pair)) for item, *pair in pairs[["item", "system_a", "system_b"]].to_numpy().tolist()}
    rivals, items = {pair for _, pair in met}, pairs["item"].nunique()
    possible = comb(len(frozenset().union(*rivals)), 2)
    if len(met) == possible * items:
        return ""
    if len(rivals) > 1 and (baseline := frozenset.intersection(*rivals)):
        return f"Each system was compared with {min(baseline)} only."
    return f"Of the {possible:,} pairs of systems, {len(rivals):,} met, and {len(met) / items:.1f} on the average item."


def _drift(evaluation: Evaluation) -> str:
    if not (evaluation.gathered(lambda results: results.drift)["corrects"] != "").any():
        return ""
    return (
        "The scores of systems that joined later are corrected by the change in the score of earlier outputs that were "
        "judged again on the same pages, and their intervals include that correction's error."
    )


def _amendments(evaluation: Evaluation) -> str:
    changes = evaluation.record.amendments if evaluation.record else ()
    return f"After publishing, the design was amended: {'; '.join(c.rstrip('.') for c in changes)}." if changes else ""
