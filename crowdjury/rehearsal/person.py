"""A simulated worker: reads a page's HTML and fills it in. They see only what a real worker would."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import lxml.html

from crowdjury.hits.entries import Known, seeded
from crowdjury.hits.kinds import Field, Option
from crowdjury.hits.settings import Settings

_NAME = re.compile(r"r(\d+)f(\d+)")
_MADE_UP_ACCEPTABLE = 0.75
_LINKS = ("made of", "shaped like", "used for", "that involves", "found near", "that looks like", "meant for")


class Knowledge:
    """What is true of each text. Where nobody has said, a truth is made up from the text alone, never its system."""

    def __init__(self, settings: Settings, test: Sequence[Known], known: Iterable[Known]) -> None:
        self.settings, self.test = settings, test
        self.fields = settings.kind().fields(settings)
        self.made_up = False
        self._right = {(k.entry.prompt, k.entry.texts, k.field): k.right for k in known}

    def right(self, prompt: str, texts: tuple[str, ...], field: int) -> tuple[float, ...]:
        if found := self._right.get((prompt, texts, field)):
            return found
        if len(texts) == 2 and (found := self._right.get((prompt, texts[::-1], field))):
            return tuple(1 - number for number in found)
        self.made_up = True
        merit = [seeded(self.settings.seed, prompt, text, field).random() for text in texts] or [0.5]
        if len(texts) == 2:
            return (float(merit[0] > merit[1]),)
        if self.settings.kind().scale == "binary":
            return (float(merit[0] < _MADE_UP_ACCEPTABLE),)
        options = self.fields[field].options
        return (options[int(merit[0] ** 0.5 * len(options))].number,)


@dataclass(frozen=True)
class Person:
    name: str
    knowledge: Knowledge
    country: str
    history: tuple[int, int]  # approved and rejected HITs before this study
    accuracy: float = 1.0
    pace: float = 1.0  # their time for a page, over the time that the study expects
    careless: bool = False  # passes the test, then answers at random
    fails_test: bool = False
    quits_after: int | None = None  # pages done before they abandon one and leave

    def answer_test(self, html: str) -> dict[str, str]:
        answers: dict[str, str] = {}
        for radio in lxml.html.fromstring(html).iterfind(".//input[@type='radio']"):
            name, value = radio.get("name", ""), radio.get("value", "")
            known = self.knowledge.test[int(name.removeprefix("q")) - 1]
            options = self.knowledge.fields[known.field].options
            right = {option.value for option in options if option.number in known.right}
            if (value in right) != self.fails_test:
                answers.setdefault(name, value)
        return answers

    def answer_page(self, html: str) -> tuple[dict[str, str], float]:
        """Return the form's fields, an order of their own among them, and the seconds that the page took."""
        settings, answers, rows, seconds = self.knowledge.settings, {}, {}, 0.0
        for control in lxml.html.fromstring(html).iter("input", "textarea", "select"):
            name = control.get("name", "")
            if name in answers or not (place := _NAME.fullmatch(name)):
                continue
            prompt = str(control.xpath("string(ancestor::section//h2)"))
            shown: Any = control.xpath("ancestor::*[@data-row]//*[self::legend or @class='card']/*[@class='text']")
            texts = rows[place[1]] = tuple(text.text_content() for text in shown)
            draw = self._draw(prompt, texts or name, place[2])
            if control.tag == "textarea":
                answers[name] = self.write(prompt)
                seconds += settings.write.seconds
            else:
                right = self.knowledge.right(prompt, texts, int(place[2]))
                answers[name] = self.choose(self.knowledge.fields[int(place[2])], right, draw).value
                seconds += settings.pay.seconds_per_answer
        draw = self._draw(sorted(rows.items()))
        order = [row + "s" * (len(texts) == 2 and draw.random() < 0.5) for row, texts in rows.items()]
        draw.shuffle(order)
        return {**answers, "order": ",".join(order)}, max(1, round(seconds * self.pace * draw.lognormvariate(0, 0.2)))

    def choose(self, field: Field, right: tuple[float, ...], draw: random.Random) -> Option:
        options = field.options
        if self.careless:
            return draw.choice(options)
        if field.name:  # a rating misses by a little, not at random
            spread = (1 - self.accuracy) * (options[-1].number - options[0].number)
            meant = draw.gauss(sum(right) / len(right), spread)
            return min(options, key=lambda option: abs(option.number - meant))
        correct = draw.random() < self.accuracy
        return draw.choice([option for option in options if (option.number in right) == correct])

    def write(self, prompt: str) -> str:
        *modifier, head = prompt.split()[:8] or [""]
        return f"{head} {self._draw(prompt).choice(_LINKS)} {' '.join(modifier)} (simulated)"

    def _draw(self, *about: object) -> random.Random:
        return seeded(self.knowledge.settings.simulate.seed, self.name, *about)


def people_for(knowledge: Knowledge) -> list[Person]:
    """The study's simulated crowd, then one person for each filter to turn away."""
    crowd, filters = knowledge.settings.simulate, knowledge.settings.workers
    draw, homes = seeded(crowd.seed, "crowd"), filters.countries or ["US"]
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
    abroad = next((code for code in ("FR", "BR", "JP", "AQ") if code not in homes), None)
    unfit = (
        (filters.countries and abroad, Person("simulated-abroad", knowledge, abroad or "", veteran)),
        (filters.min_approval, Person("simulated-rejected", knowledge, homes[0], (0, 500))),
        (filters.min_approved_hits, Person("simulated-newcomer", knowledge, homes[0], (0, 0))),
        (knowledge.test, Person("simulated-failing", knowledge, homes[0], veteran, fails_test=True)),
    )
    return people + [person for filtered, person in unfit if filtered]
