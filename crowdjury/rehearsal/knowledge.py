"""What a simulated crowd knows: which units a page holds, and the true answers about them."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from crowdjury.hits.design import Design, Stage
from crowdjury.hits.form import Form
from crowdjury.hits.items import seeded
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import Value
from crowdjury.hits.units import Unit
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit
from crowdjury.orchestrator.store.units import load_units


class Page(NamedTuple):
    stage: Stage
    units: Sequence[Unit]


def pages_in(store: Store) -> Callable[[str], Page]:
    """Return a function that finds a page by its HIT's id, so that a rehearsal works with any template."""

    @lru_cache(maxsize=1000)
    def page(hit_id: str) -> Page:
        (hit,) = store.rows(Hit, Hit.hit_id == hit_id)
        units = load_units(store, hit.units)
        return Page(store.design.stage(hit.stage), [units[unit] for unit in hit.units])

    return page


class Knowledge:
    """Where nobody has said what is true, a truth is made up from the texts alone, and never from their systems."""

    def __init__(self, design: Design, truth: Iterable[GoldAnswer], page: Callable[[str], Page]) -> None:
        self.design, self.page = design, page
        self.made_up = False
        self._known = {_in_any_order(gold.unit, gold.question): gold for gold in (*truth, *design.checks)}

    def right(self, stage: Stage, unit: Unit, number: int) -> Sequence[Value]:
        """Return the right answers to the stage's question `number` about a unit."""
        question = stage.form.questions[number].on(unit)
        if gold := self._known.get(_in_any_order(unit, number)):
            return _as_stored(gold, stage.form, unit)
        if question.scale != "text":
            self.made_up = True
        seed, shown = self.design.settings.seed, unit.item.input.source
        return [question.invent([seeded(seed, shown, text, number).random() for text in _texts(unit) or [""]])]


def _texts(unit: Unit) -> list[str]:
    return [output.source for output in unit.outputs]


def _in_any_order(unit: Unit, question: int) -> tuple[str, tuple[str, ...], int]:
    return unit.item.input.source, tuple(sorted(_texts(unit))), question


def _as_stored(gold: GoldAnswer, form: Form, unit: Unit) -> Sequence[Value]:
    """Return the known answers for a unit that has the same outputs, perhaps in another order."""
    known, stored = _texts(gold.unit), _texts(unit)
    if known == stored:
        return gold.right
    question = gold.question_in(form)
    if unit.subject == "pair":
        return [question.mirrored(value) for value in gold.right]
    order: list[int] = []
    for text in stored:
        order.append(next(place for place, other in enumerate(known) if other == text and place not in order))
    return [question.reordered(value, order) for value in gold.right]
