"""Answers for the ACL Responsible NLP checklist and the Human Evaluation Datasheet (Shimorina and Belz 2022)."""

import json

import pandas as pd

from crowdjury.analysis.record import Record
from crowdjury.analysis.report.evaluation import Evaluation
from crowdjury.analysis.report.prose import participants, sentences
from crowdjury.analysis.report.prose.phrases import between, blank, joined, setting
from crowdjury.analysis.report.prose.sentences import by_question
from crowdjury.analysis.report.sheet import Sheet
from crowdjury.analysis.results import Results
from crowdjury.wording import counted, listed

_HEADER = ("Question", "Topic", "Answer")


def acl_section_d(evaluation: Evaluation) -> Sheet:
    record = evaluation.record
    shown = _instructions(record) if record else blank("the full text that workers saw, with any warning of risks")
    consent = _consent(record) if record else ""
    if record and record.lab:
        topic, terms = "Recruitment", blank("whether they volunteered, or took part in the course of their job")
    else:
        topic = "Recruitment and payment"
        terms = joined(participants.pay(evaluation), blank("why this pay is adequate where they live"))
    who = blank("what is known of their location and demographics")
    if record and record.protocol.countries and not record.lab:
        who = f"By the platform's records, workers lived in one of: {', '.join(record.protocol.countries)}. {who}"
    rows = [
        ("D1", "Instructions", shown),
        ("D2", topic, joined(participants.recruitment(evaluation), terms)),
        ("D3", "Consent", consent or blank("how consent was obtained, and what workers were told of the data's use")),
        ("D4", "Ethics review", blank("whether a review board approved the protocol or found it exempt")),
        ("D5", "Who the workers were", who),
    ]
    return Sheet("acl", "ACL Responsible NLP checklist, section D", _HEADER, rows, left=3, stamp=evaluation.stamp)


def datasheet(evaluation: Evaluation) -> Sheet:
    """Return the facts about the sample, the evaluators, the design and the scale, under the datasheet's numbers."""
    questions = evaluation.questions
    criteria = [name for results in questions for name in results.criteria]
    rows = {
        ("1, 2", "Paper, resources and systems"): blank("links, contacts, and the systems' inputs, task and languages"),
        ("3.1.1", "Outputs per system"): _outputs_per_system(evaluation),
        ("3.1.2", "Selection of outputs"): "",
        ("3.1.3", "Statistical power"): blank("the power calculation made beforehand; the plan command gives one"),
        ("3.2.1", "Number of evaluators"): f"{len(participants.voters(evaluation)):,}",
        ("3.2.2", "Kind of evaluators"): blank("experts or not; paid or not; known to the authors; any authors"),
        ("3.2.3", "Recruitment"): participants.recruitment(evaluation),
        ("3.2.4", "Training and practice"): "",
        ("3.2.5", "Other characteristics"): "",
        ("3.3.1", "Preregistration"): "",
        ("3.3.2", "How responses were collected"): "",
        ("3.3.3", "Quality assurance"): participants.exclusion(evaluation),
        ("3.3.4", "What evaluators saw"): "",
        ("3.3.5", "Time allowed"): "",
        ("3.3.6", "Questions and feedback"): "",
        ("3.3.7", "Conditions"): "",
        ("4.1, 4.2", "Kind of criterion and evaluation"): blank("what the criterion measures, and against what"),
        ("4.3.1", "Name of the criterion"): listed(criteria, len(criteria)),
        ("4.3.2", "Definition given"): "",
        ("4.3.3", "Size of the scale"): by_question(evaluation.scored, _scale_size),
        ("4.3.4", "Values of the scale"): by_question(evaluation.scored, _scale_values),
        ("4.3.5", "Form of the scale"): "",
        ("4.3.7", "Question asked"): "",
        ("4.3.8", "Form of elicitation"): by_question(questions, lambda results: results.scorer.elicitation),
        ("4.3.9", "Aggregation"): sentences.aggregation(evaluation),
        ("4.3.10", "Effect size and significance"): sentences.inference(evaluation),
        ("4.3.11", "Agreement"): sentences.reliability(evaluation) or _no_agreement(evaluation),
        ("5", "Ethics"): blank("approval, and whether the outputs hold personal data"),
    }
    known = _from_study(evaluation, evaluation.record) if evaluation.record else {}
    answers = [
        (number, topic, known.get(number) or answer or blank(topic.lower())) for (number, topic), answer in rows.items()
    ]
    return Sheet("heds", "Human Evaluation Datasheet (HEDS 1.0)", _HEADER, answers, left=3, stamp=evaluation.stamp)


def _from_study(evaluation: Evaluation, record: Record) -> dict[str, str]:
    protocol, worked = record.protocol, setting(record, "page", "examples")
    examples = f" with {counted(len(worked), 'worked example')}" if isinstance(worked, list) and worked else ""
    rules = protocol.exclusion_rules or ("No rule excluded workers automatically.",)
    template = ", from the researchers' own template" if protocol.own_template else ""
    screenshot = blank("a screenshot; the preview command shows the pages")
    answers = {
        "3.1.2": joined(sentences.selection(evaluation), blank("how the study's items and outputs were chosen")),
        "3.2.4": joined(
            f"Instructions{examples}.", participants.screening(evaluation), participants.practice(evaluation)
        ),
        "3.3.2": joined(f"Web pages made by crowdjury{template}.", participants.sharing(evaluation)),
        "3.3.3": joined(*rules, participants.exclusion(evaluation)),
        "3.3.4": joined(sentences.page_contents(evaluation), screenshot),
        "3.3.5": _time_allowed(record),
        "3.3.7": "Online, at a place of the evaluator's own choosing.",
        "4.3.2": joined(f"“{protocol.instructions}”", *_described_labels(record)),
        "4.3.5": by_question(evaluation.questions, lambda results: results.scorer.answer_form),
        "4.3.7": joined(_prompts(record), sentences.conditions(evaluation)),
    }
    if record.lab:
        answers["3.2.2"] = f"Colleagues. {blank('experts or not; whether any are authors')}"
        answers["3.3.7"] = f"In a web browser. {blank('where, and whether they could confer')}"
    return answers


def _instructions(record: Record) -> str:
    said = []
    if record.written is not None:
        instructions, question = (setting(record, "write", key) for key in ("instructions", "question"))
        said.append(f"Writers were told: “{instructions}” They were asked: “{question}”")
    if record.written is None or len(record.votes):
        who = "Workers" if record.written is None else "Those who judged"
        said.append(f"{who} were told: “{record.protocol.instructions}” They were asked: {_prompts(record)}")
    if record.protocol.own_template:
        said.append(blank("any text that your own page template added or replaced"))
    return joined(*said, _changed(record, "page.", "write.", "likert.", "questions"))


def _consent(record: Record) -> str:
    if not (text := record.protocol.consent):
        return ""
    if record.protocol.own_template:
        shown = f"The consent text was: “{text}” {blank('confirm that your own page template showed it')}"
    else:
        shown = f"Every page showed: “{text}”"
    return joined(shown, _changed(record, "page.consent"))


def _changed(record: Record, *keys: str) -> str:
    """Warn that quoted wording is the last of several, where an amendment names one of these keys of the study file."""
    if any(f"In study.toml, {key}" in amendment for amendment in record.amendments for key in keys):
        return "This is the final wording; the methods paragraph lists what was amended, and when."
    return ""


def _prompts(record: Record) -> str:
    prompts = dict.fromkeys([record.protocol.question, *(question.prompt for question in record.questions)])
    return " ".join(f"“{text}”" for text in prompts if text)


def _described_labels(record: Record) -> list[str]:
    described = []
    for question in record.questions:
        if labels := [f"{label}: “{meaning}”" for label, meaning in question.labels.items() if meaning]:
            described.append(f"The labels{f' of {question.name}' if question.name else ''} read {'; '.join(labels)}.")
    return described


def _time_allowed(record: Record) -> str:
    if record.lab:
        return "There was no time limit."
    if pages := record.protocol.pages:
        return f"Each page had to be submitted within {between(pages.minutes_allowed, 'minute')}."
    minutes = setting(record, "pay", "minutes_allowed")
    return f"Each page had to be submitted within {counted(minutes, 'minute')}." if isinstance(minutes, int) else ""


def _outputs_per_system(evaluation: Evaluation) -> str:
    judged = [evaluation.judged_units("output"), *_members(evaluation.judged_units("pair"))]
    judged += _members(evaluation.judged_units("set"))
    judged = [units.filter(["test_set", "document", "item", "system", "output"]) for units in judged if len(units)]
    if not judged:
        return "No output was judged."
    outputs = judged[0] if len(judged) == 1 else pd.concat(judged).drop_duplicates()
    if "system" not in outputs:
        return f"{len(outputs):,}"
    counts = outputs["system"].astype(str).value_counts(sort=False)
    if counts.nunique() == 1:
        return f"{counts.iloc[0]:,}"
    return listed([f"{system}: {count:,}" for system, count in counts.items()], 20)


def _members(units: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the outputs that pairs or sets hold, each under `system` and `output`."""
    if "systems" not in units:
        return [units.rename(columns={f"system_{side}": "system", f"output_{side}": "output"}) for side in "ab"]
    columns = {name[:-1]: units[name].astype(str).map(json.loads) for name in ("systems", "outputs") if name in units}
    members = units.assign(**columns).explode(list(columns)).drop(columns=["systems", "outputs"], errors="ignore")
    return [members.astype(dict.fromkeys(columns, str)).drop_duplicates()]


def _no_agreement(evaluation: Evaluation) -> str:
    if evaluation.gathered(lambda results: results.agreement)["value"].notna().any():
        return "See the table of agreement."
    return "Not measured."


def _scale_size(results: Results) -> str:
    size = results.scorer.offered[1]
    return blank("size of the scale") if size is None else str(size)


def _scale_values(results: Results) -> str:
    values, size = results.scorer.offered
    return f"{values} in the analysed votes. {blank('the values offered, if others')}" if size is None else values
