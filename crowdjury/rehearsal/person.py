"""A simulated worker, who fills in a page as a real one would."""

import math
import random
from dataclasses import dataclass

from crowdjury.hits.design import Stage
from crowdjury.hits.form import field_name
from crowdjury.hits.items import seeded
from crowdjury.hits.pages.pay import page_seconds, playing_seconds
from crowdjury.hits.pages.qualification import offered_answers
from crowdjury.hits.questions import Value
from crowdjury.hits.units import Subject, Unit
from crowdjury.rehearsal.knowledge import Knowledge

Fields = dict[str, list[str]]
_SKIPS_OPTIONAL = 0.7


@dataclass(frozen=True)
class Person:
    """A simulated worker. The same seed and name give the same answer about a unit, whenever it is asked."""

    name: str
    knowledge: Knowledge
    country: str
    history: tuple[int, int]  # approved and rejected HITs before this study
    accuracy: float = 1.0
    pace: float = 1.0  # their time for a page, over the time that the study expects
    careless: bool = False  # passes the test, then answers at random
    fails_test: bool = False
    quits_after: int | None = None  # pages done before they abandon one and leave

    def answer_test(self, *, as_page: bool) -> Fields:
        """Return the test's fields, as a page of the task names them or else as a QuestionForm does."""
        design = self.knowledge.design
        fields = {}
        for row, gold in enumerate(design.test):
            question = gold.question_in(design.judging.form)
            right = gold.right if as_page else offered_answers(question, gold.right)
            value = question.simulate(right, 0, self._draw(row)) if self.fails_test else right[0]
            if as_page:
                fields[field_name(row, gold.question)] = question.post_in_test(value)
            else:
                fields[f"q{row + 1}"] = question.post(value)
        return fields

    def answer_page(self, hit_id: str) -> tuple[Fields, float]:
        """Return the form's fields, an order of their own among them, and the seconds that the page took."""
        stage, units = self.knowledge.page(hit_id)
        fields = self._answer_row(stage, None, "page", Unit(units[0].item))
        for row, unit in enumerate(units):
            fields |= self._answer_row(stage, row, unit.subject, unit)
        draw = self._draw([_shown(unit) for unit in units])
        order = [_as_shown(row, unit, draw) for row, unit in enumerate(units)]
        draw.shuffle(order)
        seconds = page_seconds(stage, units) * self.pace * draw.lognormvariate(0, 0.2)
        return fields | {"order": [",".join(order)]}, max(1, round(seconds), math.ceil(playing_seconds(units)))

    def answer(self, stage: Stage, unit: Unit, number: int, draw: random.Random) -> Value:
        """Answer the stage's question `number` about a unit."""
        question = stage.form.questions[number].on(unit)
        if self.careless:
            return question.guess(draw)
        accuracy = 1 if self.knowledge.is_hidden_reference(unit) else self.accuracy
        return question.simulate(self.knowledge.right(stage, unit, number), accuracy, draw)

    def _answer_row(self, stage: Stage, row: int | None, subject: Subject, unit: Unit) -> Fields:
        given: dict[int, Value] = {}
        fields = {}
        for number, question in stage.form.about(subject):
            draw = self._draw(*_shown(unit), str(number))
            given[number] = None
            if stage.form.asks(number, given) and not (question.optional and draw.random() < _SKIPS_OPTIONAL):
                given[number] = self.answer(stage, unit, number, draw)
                fields[field_name(row, number)] = question.on(unit).post(given[number])
        return fields

    def _draw(self, *about: object) -> random.Random:
        return seeded(self.knowledge.design.settings.simulate.seed, self.name, *about)


def _shown(unit: Unit) -> tuple[str, tuple[str, ...]]:
    return unit.item.input.source, tuple(output.source for output in unit.outputs)


def _as_shown(row: int, unit: Unit, draw: random.Random) -> str:
    """Return a row's entry in the field `order`, with its outputs shuffled as the page's script does."""
    if unit.subject == "pair" and draw.random() < 0.5:
        return f"{row}s"
    if unit.subject == "set":
        places = draw.sample(range(len(unit.outputs)), len(unit.outputs))
        return f"{row}:{'-'.join(map(str, places))}"
    return str(row)


def people_for(knowledge: Knowledge) -> list[Person]:
    """Return the study's simulated crowd, then one person for each filter to turn away."""
    crowd, filters = knowledge.design.settings.simulate, knowledge.design.settings.workers
    draw = seeded(crowd.seed, "crowd")
    homes = filters.countries or ["US"]
    veteran = (max(500, filters.min_approved_hits), 0)
    careless, dropouts = round(crowd.careless * crowd.workers), round(crowd.dropout * crowd.workers)
    people = [
        Person(
            f"simulated-{n + 1}",
            knowledge,
            homes[n % len(homes)],
            veteran,
            accuracy=draw.uniform(*crowd.accuracy),
            pace=0.1 if n < careless and n % 2 == 0 else draw.uniform(0.7, 1.3),  # half of the careless also rush
            careless=n < careless,
            quits_after=draw.randrange(5) if n >= crowd.workers - dropouts else None,
        )
        for n in range(crowd.workers)
    ]
    abroad = [country for country in ("FR", "BR", "JP", "AQ") if country not in homes]
    if filters.countries and abroad:
        people.append(Person("simulated-abroad", knowledge, abroad[0], veteran))
    if filters.min_approval:
        people.append(Person("simulated-rejected", knowledge, homes[0], (0, 500)))
    if filters.min_approved_hits:
        people.append(Person("simulated-newcomer", knowledge, homes[0], (0, 0)))
    if knowledge.design.test:
        people.append(Person("simulated-failing", knowledge, homes[0], veteran, fails_test=True))
    return people
