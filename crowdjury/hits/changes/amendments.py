"""Comparing two designs: which edits a running study can take, and which would change what its answers mean."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

from crowdjury.hits.changes.spelling import corrects_spelling
from crowdjury.hits.design import Design
from crowdjury.hits.settings import Settings
from crowdjury.hits.study_file import dotted, nested
from crowdjury.money import to_cents

Effect = Literal["none", "wording", "audience", "terms", "votes"]

# Keys, or whole tables, that are no part of the design. Of a file, the content counts and not the name.
_FREE = {
    *("title", "test_set", "simulate", "storage", "report", "add", "live.public_url", "collect.stall_minutes"),
    *("inputs.references", "inputs.metrics", "inputs.outputs", "inputs.items"),
    *("workers.test", "quality.checks", "page.template", "write.template", "page.practice", "page.catalogue"),
}
# Keys that keep their frozen value where the study file leaves them empty.
_KEPT = {"pay.reward", "pay.minutes_allowed", "pay.seconds_per_answer", "write.reward", "page.examples"}
# Keys of a question that identify it. Any other text in it is shown to workers.
_IDENTIFYING = {"kind", "name", "about", "when"}
_LONGEST_QUOTE = 60
_MOST_QUOTED_CHANGES = 3


@dataclass(frozen=True)
class Edit:
    """One difference between two designs. A running study can take it unless it has a `refusal`, which says why."""

    key: str
    text: str
    effect: Effect = "none"
    refusal: str | None = None


@dataclass(frozen=True)
class _Rule:
    effect: Effect
    allows: Callable[[Any, Any], bool] = lambda old, new: True
    refusal: str = ""


def edits_between(frozen: Design, design: Design) -> list[Edit]:
    """Return every difference that bears on the run, but for its items."""
    return [
        *_setting_edits(frozen.settings, design.settings),
        *_file_edits(frozen, design),
        *_catalogue_edits(frozen, design),
    ]


def settings_in_force(frozen: Settings, edited: Settings) -> Settings:
    return Settings.model_validate(nested(_in_force(frozen, edited)))


def _only_respelled(old: object, new: object) -> bool:
    """Whether a question, or a part of one, is the same but for the spelling of what workers read."""
    if isinstance(old, str) and isinstance(new, str):
        return corrects_spelling(old, new)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same_question, old, new))
    if isinstance(old, dict) and isinstance(new, dict):  # the order of criteria names the page's fields
        return list(old) == list(new) and all(_only_respelled(old[name], new[name]) for name in old)
    return old == new


def _same_question(old: object, new: object) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return all(old.get(name) == new.get(name) for name in _IDENTIFYING) and _only_respelled(old, new)
    return old == new


_SETTING = _Rule("none")
_GUIDANCE = _Rule("wording")
_QUESTION = _Rule(
    "wording",
    _only_respelled,
    "only a question's spelling can be corrected, since earlier answers must keep their meaning; explain it further "
    "in the instructions",
)
_WIDER = "who may take part can only be widened"
_FLOOR = _Rule("audience", lambda old, new: new < old, _WIDER)
_PAY = _Rule("terms", lambda old, new: old is None or to_cents(new) > to_cents(old), "pay can only be raised")
_VOTES = _Rule("votes", lambda old, new: new > old, "it can only be raised")
_RULES = {
    **dict.fromkeys(("pay.cap", "pay.hourly_target", "pay.seconds_per_answer", "write.seconds"), _SETTING),
    **dict.fromkeys(("collect.judge_scores", "workers.max_share", "prolific", "lab"), _SETTING),
    **dict.fromkeys(("page.title", "page.instructions", "page.examples", "page.consent"), _GUIDANCE),
    **dict.fromkeys(("write.title", "write.instructions", "write.examples"), _GUIDANCE),
    **dict.fromkeys(("page.question", "write.question", "questions"), _QUESTION),
    **dict.fromkeys(("likert.low_label", "likert.high_label", "likert.criteria", "category.categories"), _QUESTION),
    "workers.countries": _Rule("audience", lambda old, new: not new or bool(old and set(old) <= set(new)), _WIDER),
    **dict.fromkeys(("workers.min_approval", "workers.min_approved_hits", "workers.pass_percent"), _FLOOR),
    **dict.fromkeys(("pay.reward", "write.reward"), _PAY),
    "pay.minutes_allowed": _Rule("terms", lambda old, new: old is None or new > old, "it can only be raised"),
    **dict.fromkeys(("collect.votes", "collect.budget", "collect.max_votes", "write.writers"), _VOTES),
}


def _setting_edits(then: Settings, now: Settings) -> Iterator[Edit]:
    old, new = dotted(then.model_dump(mode="json")), _in_force(then, now)
    for key in old:
        table = key.partition(".")[0]
        if repr(old[key]) == repr(new[key]) or key in _FREE or table in _FREE:
            continue
        text, rule = _describe(key, old[key], new[key]), _RULES.get(key) or _RULES.get(table)
        if rule is None:
            yield Edit(key, text, refusal="")
        elif not rule.allows(old[key], new[key]):
            yield Edit(key, text, refusal=rule.refusal)
        elif table == "collect" and rule.effect == "votes" and then.collect.until != "all":
            yield Edit(
                key, text, refusal="a study that may stop early must keep the votes that its stopping rule assumes"
            )
        elif key == "pay.hourly_target" and _raises_rewards(then, now):
            yield Edit(key, text, "terms")
        else:
            yield Edit(key, text, rule.effect)


def _raises_rewards(then: Settings, now: Settings) -> bool:
    """Whether the hourly target has risen in a study whose rewards follow from it."""
    follows = then.pay.reward is None or (then.preset.writing and then.write.reward is None)
    return follows and to_cents(now.pay.hourly_target) > to_cents(then.pay.hourly_target)


def _file_edits(frozen: Design, design: Design) -> Iterator[Edit]:
    for key, name, was, now in (
        ("workers.test", "the test's questions", frozen.test, design.test),
        ("quality.checks", "the checks", frozen.checks, design.checks),
    ):
        if {gold.asked: gold.right for gold in was} != {gold.asked: gold.right for gold in now}:
            yield Edit(key, f"{name} changed", refusal="")
    if [gold.to_json() for gold in frozen.practice] != [gold.to_json() for gold in design.practice]:
        refusal = None if frozen.practice and design.practice else "practice can be edited, but not added or removed"
        yield Edit("page.practice", "the practice changed", "wording", refusal)
    for key, name, old, new in (
        ("page.template", "the page template", frozen.page_template, design.page_template),
        ("write.template", "the writing template", frozen.write_template, design.write_template),
    ):
        if old != new:  # a template may hold the question
            refusal = None if _only_respelled(old, new) else "only its spelling can be corrected"
            yield Edit(key, _describe(name, old, new), "wording", refusal)


def _catalogue_edits(frozen: Design, design: Design) -> Iterator[Edit]:
    """Yield the edit to the catalogue, if any. It is refused if a question's translation changed beyond spelling."""
    if frozen.own_catalogue == design.own_catalogue:
        return
    settings = frozen.settings
    asked = [settings.page.question, settings.write.question]
    asked += _texts([question.model_dump(mode="json") for question in settings.form.questions])
    kept = all(_only_respelled(frozen.catalogue.wording(text), design.catalogue.wording(text)) for text in asked)
    yield Edit("page.catalogue", "the catalogue changed", "wording", None if kept else _QUESTION.refusal)


def _texts(value: object) -> list[str]:
    """Return every string in nested lists and tables, keys included."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for part in value for text in _texts(part)]
    return [value] if isinstance(value, str) else []


def _describe(name: str, old: object, new: object) -> str:
    if name == "lab.only":  # it names people, whom a report never does
        return f"{name} changed"
    before, after = ("unset" if value is None else repr(value) for value in (old, new))
    if max(len(before), len(after)) < _LONGEST_QUOTE:
        return f"{name} changed from {before} to {after}"
    changes = list(_changed_words(_words(old), _words(new)))
    if not changes or len(changes) > _MOST_QUOTED_CHANGES or max(map(len, changes)) > 2 * _LONGEST_QUOTE:
        return f"{name} changed"
    return f"{name} changed: {', '.join(changes)}"


def _words(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [word for part in (value.values() if isinstance(value, dict) else value) for word in _words(part)]
    return [] if value is None else str(value).split()


def _changed_words(old: list[str], new: list[str]) -> Iterator[str]:
    for action, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        before, after = " ".join(old[start:end]), " ".join(new[new_start:new_end])
        if action == "replace":
            yield f"“{before}” became “{after}”"
        elif action == "insert":
            yield f"“{after}” was added"
        elif action == "delete":
            yield f"“{before}” was removed"


def _in_force(then: Settings, now: Settings) -> dict[str, object]:
    old, new = (dotted(settings.model_dump(mode="json")) for settings in (then, now))
    return new | {key: old[key] for key in _KEPT if not new[key]}
