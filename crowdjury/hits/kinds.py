"""The kinds of task. To add one, add it to `KINDS`: pages, tests, parsing and analysis all follow from its fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from crowdjury.hits.settings import Settings

Scale = Literal["binary", "rating", "choice", "text"]


@dataclass(frozen=True)
class Option:
    value: str  # as posted by the page, and as written in a file of known answers
    number: float  # as stored and analysed
    label: str
    key: str = ""  # its keyboard shortcut


@dataclass(frozen=True)
class Field:
    """One answer asked about an entry. A `pick` shows the entry's texts themselves as its first options."""

    widget: Literal["buttons", "slider", "pick", "text"]
    options: tuple[Option, ...] = ()
    name: str = ""  # the criterion, where an entry gets several answers
    prompt: str = ""
    ends: tuple[str, str] = ("", "")
    longest: int = 0  # of a text, in characters


@dataclass(frozen=True)
class Kind:
    scale: Scale
    texts: int  # how many outputs one entry shows
    fields: Callable[["Settings"], tuple[Field, ...]]
    defaults: Mapping[str, Mapping[str, Any]]  # study settings, where the study file is silent


def _yes_or_no(_settings: "Settings") -> tuple[Field, ...]:
    return (Field("buttons", (Option("yes", 1, "Acceptable", "y"), Option("no", 0, "Not acceptable", "n"))),)


def _ratings(settings: "Settings") -> tuple[Field, ...]:
    rating = settings.likert
    points = range(rating.low, rating.high + 1)
    slider = len(points) > 11
    options = tuple(Option(str(n), n, str(n), str(n) if 0 <= n <= 9 and not slider else "") for n in points)
    ends = (rating.low_label, rating.high_label)
    return tuple(Field("slider" if slider else "buttons", options, *named, ends) for named in rating.criteria.items())


def _preference(settings: "Settings") -> tuple[Field, ...]:
    tie = (Option("tie", 0.5, "They are equally good", "3"),) if settings.pairwise.ties else ()
    return (Field("pick", (Option("a", 1, "The first", "1"), Option("b", 0, "The second", "2"), *tie)),)


def _free_text(settings: "Settings") -> tuple[Field, ...]:
    return (Field("text", longest=settings.write.max_length),)


def _example(item: str, output: str, answer: str, why: str) -> dict[str, str]:
    return {"item": item, "output": output, "answer": answer, "why": why}


_ACCEPT_PAGE = {
    "title": "Judge short texts",
    "instructions": "You will see an input and several responses to it. Judge each response on its own: it is "
    "acceptable if it is correct and makes sense for the input. Any number of them may be acceptable.",
    "question": "Is each response acceptable?",
    "examples": [
        _example(
            "Why does ice float?", "It is less dense than water.", "Acceptable", "It is correct and to the point."
        ),
        _example("Why does ice float?", "Ice is cold.", "Not acceptable", "It is true, but it is no answer."),
    ],
}

KINDS = {
    "accept": Kind("binary", 1, _yes_or_no, {"page": _ACCEPT_PAGE}),
    # A write study asks for text first (`WRITING`), and has that text judged as an accept study does.
    "write": Kind("binary", 1, _yes_or_no, {"page": _ACCEPT_PAGE}),
    "likert": Kind(
        "rating",
        1,
        _ratings,
        {
            "inputs": {"per_system": 1},
            "pay": {"seconds_per_answer": 6},
            "page": {
                "title": "Rate short texts",
                "instructions": "You will see an input and several responses to it. Rate each response on its own. "
                "Use the whole scale: its ends are for the worst and the best that you can imagine.",
                "question": "How good is each response?",
                "examples": [
                    _example("Why does ice float?", "It is less dense than water.", "High", "Correct and clear."),
                    _example("Why does ice float?", "Ice cold is float.", "Low", "Garbled, and no answer."),
                ],
            },
        },
    ),
    "pairwise": Kind(
        "choice",
        2,
        _preference,
        {
            "inputs": {"per_system": 1},
            "pay": {"seconds_per_answer": 8},
            "page": {
                "title": "Compare short texts",
                "instructions": "You will see an input and pairs of responses to it. In each pair, choose the "
                "response that is more correct and clear. Their order means nothing.",
                "question": "Which response is better?",
                "examples": [
                    _example("Why does ice float?", "It is less dense than water.", "Better", "It gives the reason."),
                    _example("Why does ice float?", "Ice is cold.", "Worse", "It is true, but it is no answer."),
                ],
            },
        },
    ),
}

WRITING = Kind("text", 0, _free_text, {})

# The wording that `init` chooses when the items are noun compounds.
COMPOUND_WORDING: Mapping[str, Mapping[str, Any]] = {
    "page": {
        "title": "Judge paraphrases of noun compounds",
        "instructions": "A noun compound is two nouns that name one thing, such as “olive oil”. A paraphrase spells "
        "out how the two are related.\n\nA paraphrase is acceptable if it gives a sensible meaning of the whole "
        "compound. Judge each one on its own, and overlook small slips of grammar. Any number of them may be "
        "acceptable.",
        "question": "Is each paraphrase acceptable?",
        "examples": [
            _example("olive oil", "oil pressed from olives", "Acceptable", "It says how the nouns are related."),
            _example("olive oil", "oil for cleaning olives", "Not acceptable", "That is not what it means."),
            _example("olive oil", "a small green fruit", "Not acceptable", "It describes only one of the nouns."),
        ],
    },
    "write": {
        "title": "Paraphrase a noun compound",
        "instructions": "A noun compound is two nouns that name one thing, such as “olive oil”. Write a short phrase "
        "that spells out how the two are related.\n\nMany of these compounds are rare or new. If you have never met "
        "this one, give your best guess. Please use your own words, without a search engine or an AI tool.",
        "question": "What does this mean?",
        "examples": [
            _example("olive oil", "oil pressed from olives", "Good", "It says how the nouns are related."),
            _example("pebble soup", "a soup with pebbles in it", "Good", "It is a sensible guess at a new compound."),
            _example("olive oil", "oil of olives", "Too vague", "It hardly says more than the compound does."),
        ],
    },
}
