"""Laying units out on pages, with hidden checks among them."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from crowdjury.hits.design import Design, Stage
from crowdjury.hits.items import Item, seeded
from crowdjury.hits.pages.pay import context_seconds, page_seconds
from crowdjury.hits.units import Credit, Unit, units_of

T = TypeVar("T")
_ROW_ORDER = ("output", "pair", "set", "item")


def split_evenly(rows: Sequence[T], pages: int) -> list[Sequence[T]]:
    """Cut `rows` into `pages` runs, as alike in length as can be."""
    return [rows[n * len(rows) // pages : (n + 1) * len(rows) // pages] for n in range(pages)]


class Layout:
    """Makes the pages of one stage."""

    def __init__(self, design: Design, stage: Stage) -> None:
        self._stage, self._settings = stage, design.settings
        self._checks = list({check.unit.id: check.unit for check in stage.checks}.values())
        self._checks_by_item: dict[str, list[Unit]] = {}
        self._checks_by_document: dict[tuple[str, str], list[Unit]] = {}
        for check in self._checks:
            self._checks_by_item.setdefault(check.item.name, []).append(check)
            self._checks_by_document.setdefault(_document_or_item(check.item), []).append(check)

    def full_pages(self, items: Iterable[Item]) -> Iterator[Sequence[Unit]]:
        """Yield the pages of `items`, without checks. A document's items must be next to each other and in order."""
        return self.paginate(unit for item in items for unit in self.units(item))

    def units(self, item: Item) -> list[Unit]:
        whole_documents = self._stage.holds == "document"
        return units_of(item, self._stage.form.subjects, self._settings.seed, whole_documents=whole_documents)

    def paginate(self, units: Iterable[Unit]) -> Iterator[Sequence[Unit]]:
        """Yield the full pages of units that come item by item: those of each item, or of each system's document."""
        for (kind, name), neighbours in itertools.groupby(units, key=_page_subject):
            if kind == "item":
                yield from self.split(list(neighbours))
                continue
            versions: dict[Credit, list[Unit]] = {}
            for unit in neighbours:
                versions.setdefault(unit.credits[0][0], []).append(unit)
            for credit in seeded(self._settings.seed, "document", name).sample(sorted(versions), len(versions)):
                yield from self.split(versions[credit])

    def split(self, units: Sequence[Unit]) -> list[Sequence[Unit]]:
        """Cut `units` into pages of at most `page.max_outputs` units and `page.minutes` of work, or of one unit.

        Every page of an item shows its input again, so a page may always take twice as long as reading that does.
        """
        if not units:
            return []
        if len(units) == 1 or self._stage.holds == "item":
            return [units]
        page = self._settings.page
        longest = max(60 * page.minutes, 2 * context_seconds(units[0].item))
        by_count = math.ceil(len(units) / page.max_outputs) if page.max_outputs else 1
        by_time = math.ceil(page_seconds(self._stage, units) / longest)
        pages = min(max(by_count, by_time), len(units))
        if pages == 1:
            return [units]
        return [part for run in split_evenly(units, pages) for part in self.split(run)]

    def with_checks(self, units: Sequence[Unit], number: int) -> list[Unit]:
        """Return the rows of page `number` in their stored order: shuffled, with each item's rows together."""
        draw = seeded(self._settings.seed, "page", number)
        if any(unit.in_document for unit in units):
            rows = [*units, *self._check_documents(units, number, draw)]
        else:
            rows = [*units, *self._check_rows(units, number, draw)]
        draw.shuffle(rows)
        place = {whole: draw.random() for whole in dict.fromkeys(_document_or_item(row.item) for row in rows)}
        return sorted(
            rows, key=lambda row: (place[_document_or_item(row.item)], row.item.segment, _ROW_ORDER.index(row.subject))
        )

    def _check_rows(self, units: Sequence[Unit], number: int, draw: random.Random) -> list[Unit]:
        """A check on one of the page's own items hides best, so others take turns only where there is none."""
        per_page = self._settings.quality.checks_per_page
        shown = {(unit.item.name, frozenset(unit.outputs)) for unit in units}

        def not_shown(checks: Iterable[Unit]) -> list[Unit]:
            unseen = (check for check in checks if (check.item.name, frozenset(check.outputs)) not in shown)
            return list(itertools.islice(unseen, per_page))

        names = dict.fromkeys(unit.item.name for unit in units)
        own = [check for name in names for check in self._checks_by_item.get(name, ())]
        draw.shuffle(own)
        if self._stage.holds == "item":  # another item would have fewer outputs, and stand out
            return not_shown(own)
        return not_shown(own) or not_shown(_in_turn(self._checks, number * per_page))

    def _check_documents(self, units: Sequence[Unit], number: int, draw: random.Random) -> list[Unit]:
        """Among whole documents a check is one too, with one output for each segment, as at WMT."""
        shown, rows = {_document_or_item(unit.item) for unit in units}, list[Unit]()
        for document in _in_turn(list(self._checks_by_document), number):
            if len(rows) >= self._settings.quality.checks_per_page:
                break
            if document not in shown:
                segments = dict.fromkeys(check.item.name for check in self._checks_by_document[document])
                rows += (draw.choice(self._checks_by_item[segment]) for segment in segments)
        return rows


def _in_turn(entries: Sequence[T], start: int) -> Iterator[T]:
    return (entries[(start + n) % len(entries)] for n in range(len(entries)))


def _document_or_item(item: Item) -> tuple[str, str]:
    return ("document", item.document.name) if item.document else ("item", item.name)


def _page_subject(unit: Unit) -> tuple[str, str]:
    return _document_or_item(unit.item) if unit.in_document else ("item", unit.item.name)
