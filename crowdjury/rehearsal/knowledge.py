"""What a simulated crowd knows: which units a page holds, and the true answers about them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlmodel import col

from crowdjury.files.media.conditions import is_anchor
from crowdjury.hits.design import Design, Stage
from crowdjury.hits.form import Form
from crowdjury.hits.items import seeded
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions import Value
from crowdjury.hits.units import Credit, Unit
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import PUBLISHED, Hit, StoredUnit
from crowdjury.orchestrator.store.units import load_units

_PAGES_READ_AHEAD, _MOST_PAGES_KEPT = 100, 2000
_REFERENCE_MERIT, _ANCHOR_MERIT = 0.9999, 0.04  # a merit is below 1


class Page(NamedTuple):
    stage: Stage
    units: Sequence[Unit]


def pages_in(store: Store) -> Callable[[str], Page]:
    """Return a function that finds a page by its HIT's id, so that a rehearsal works with any template."""
    pages: dict[str | None, Page] = {}

    def page(hit_id: str) -> Page:
        if hit_id not in pages:
            if len(pages) > _MOST_PAGES_KEPT:
                pages.clear()
            # A crowd goes through the HITs roughly in order, so the next ones are read with this one.
            (first,) = store.rows(Hit, Hit.hit_id == hit_id)
            hits = store.rows(Hit, Hit.id >= first.id, PUBLISHED, limit=_PAGES_READ_AHEAD)
            units = _with_systems(store, load_units(store, (unit for hit in hits for unit in hit.units)))
            for hit in hits:
                pages[hit.hit_id] = Page(store.design.stage(hit.stage), [units[unit] for unit in hit.units])
        return pages[hit_id]

    return page


def _with_systems(store: Store, units: dict[int, Unit]) -> dict[int, Unit]:
    """Give each output that is judged again the credits of the earlier unit, so that a hidden reference is known."""
    for row in store.rows(StoredUnit, col(StoredUnit.id).in_([row for row, unit in units.items() if unit.repeat])):
        (earlier,) = store.rows(StoredUnit, StoredUnit.stage == row.stage, StoredUnit.uid == row.repeats)
        units[row.id] = replace(units[row.id], credits=(tuple(Credit(*credit) for credit in earlier.credits[0]),))
    return units


class Knowledge:
    """The true answers. Where nobody has said what is true, a truth is made up from the texts, not from their systems.

    The exceptions are MUSHRA's hidden reference and anchors, which any attentive listener tells from the rest.
    """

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
        return [question.invent(self._merits(unit))]

    def is_hidden_reference(self, unit: Unit) -> bool:
        return self.design.settings.inputs.hidden_reference in _systems(unit)

    def _merits(self, unit: Unit) -> list[float]:
        """Return each output's made-up merit. It is the same for every question, so that the answers fit together."""
        settings = self.design.settings
        if self.is_hidden_reference(unit):
            return [_REFERENCE_MERIT]
        if settings.inputs.hidden_reference and any(map(is_anchor, _systems(unit))):
            return [_ANCHOR_MERIT]
        return [seeded(settings.seed, unit.item.input.source, text).random() for text in _texts(unit) or [""]]


def _systems(unit: Unit) -> list[str]:
    """Return the systems behind a unit of one output, and none for any other."""
    return [credit.system for credit in unit.credits[0]] if len(unit.credits) == 1 else []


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
