"""A form: the questions of one stage, and when each is asked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from crowdjury.hits.questions import KINDS, AnswerError, Question, Value
from crowdjury.hits.units import Subject
from crowdjury.wording import did_you_mean


@dataclass(frozen=True)
class FollowUp:
    """A question is asked only if the field of the form's question number `after` holds one of `posted`."""

    after: int
    posted: tuple[str, ...]


@dataclass(frozen=True)
class Form:
    """Questions are numbered by their place here, on every unit. A faulty form raises `ValueError`."""

    questions: tuple[Question, ...]

    def __post_init__(self) -> None:
        names = [question.name for question in self.questions]
        if len(names) > 1 and "" in names:
            raise ValueError(f"Question {names.index('') + 1} needs a name, since the form has several.")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"Two questions are named {twice[0]!r}. Rename one.")
        if not self.subjects:
            raise ValueError('The form needs a question that is not about the page. Use about = "item" or "output".')
        self.conditions  # noqa: B018  (checks each `when`)

    @cached_property
    def subjects(self) -> frozenset[Subject]:
        """The kinds of unit that the form asks about."""
        return frozenset(question.about for question in self.questions if question.about != "page")

    @cached_property
    def reads_units(self) -> bool:
        """Whether a submission can be read only with its page's units in hand."""
        return any(question.reads_unit for question in self.questions)

    def about(self, subject: Subject) -> list[tuple[int, Question]]:
        """Return the questions about one kind of unit, or about the page, each with its number."""
        return self._by_subject.get(subject, [])

    def asks(self, number: int, earlier: Mapping[int, Value]) -> bool:
        """Whether a question is put to someone who gave these answers to the ones before it."""
        if (condition := self.conditions.get(number)) is None:
            return True
        answer = earlier[condition.after]
        return answer is not None and not set(condition.posted).isdisjoint(self.questions[condition.after].post(answer))

    @cached_property
    def conditions(self) -> dict[int, FollowUp]:
        """The condition of each question that has one, by the question's number."""
        return {number: self._condition(number) for number, question in enumerate(self.questions) if question.when}

    @cached_property
    def _by_subject(self) -> dict[Subject, list[tuple[int, Question]]]:
        found: dict[Subject, list[tuple[int, Question]]] = {}
        for number, question in enumerate(self.questions):
            found.setdefault(question.about, []).append((number, question))
        return found

    def _condition(self, number: int) -> FollowUp:
        question = self.questions[number]
        earlier = [each.name for each in self.questions[:number]]
        (name, labels), *more = question.when.items()
        if more or name not in earlier:
            raise ValueError(f"In {question.name!r}, when must name one earlier question, as {{ name = answer }}.")
        after = earlier.index(name)
        first = self.questions[after]
        if first.about != question.about:
            raise ValueError(f"{question.name!r} follows on {name!r}, so it too must be about the {first.about}.")
        try:
            listed = labels if isinstance(labels, list) else [labels]
            return FollowUp(after, tuple(posted for label in listed for posted in first.triggers(str(label))))
        except AnswerError as error:
            raise ValueError(f"In the when of {question.name!r}, {error}.") from None


def with_subjects(tables: Iterable[object]) -> list[object]:
    """Fill in each question's `about`: that of the question that it follows on, or else its kind's usual one.

    The tables are as the user wrote them. A faulty one is left for `question_of` to refuse.
    """
    filled: list[object] = []
    subjects: dict[str, object] = {}  # of the questions so far, by name
    for table in tables:
        if isinstance(table, Mapping) and str(table.get("kind")) in KINDS:
            when = table.get("when")
            followed = [subjects[name] for name in when if name in subjects] if isinstance(when, Mapping) else []
            usual = followed[0] if followed else KINDS[table["kind"]].subjects[0]
            table = {**table, "about": table.get("about", usual)}
            subjects[str(table.get("name"))] = table["about"]
        filled.append(table)
    return filled


def question_of(table: object) -> Question:
    """Return the question that one entry of `[[questions]]` describes."""
    if isinstance(table, Question):
        return table
    kind = str(table.get("kind")) if isinstance(table, Mapping) else None
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}.{did_you_mean(kind, KINDS)}")
    return KINDS[kind].model_validate(table)


def field_name(row: int | None, question: int) -> str:
    """Name the form field of a question on one row of a page, or with None, on the page as a whole."""
    return f"f{question}" if row is None else f"r{row}f{question}"
