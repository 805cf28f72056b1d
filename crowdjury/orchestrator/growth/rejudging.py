"""Choosing the earlier outputs that are judged again when a study grows.

They credit no system. The change in their score measures how far the crowd's standard has drifted.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.items import seeded
from crowdjury.hits.study import Study
from crowdjury.hits.units import Unit
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import StoredItem, StoredUnit
from crowdjury.orchestrator.store.units import load_units

_FEWEST = 12  # outputs, or pages of documents, that are judged again where there are that many


class EarlierOutput(NamedTuple):
    """A stored unit with one output. `rank` is its item's, and `document` names its document or else its item."""

    row: int
    uid: str
    rank: int
    system: str
    addition: int
    first_page: int
    document: str


def earlier_outputs(store: Store) -> list[EarlierOutput]:
    query = sa.select(
        col(StoredUnit.id),
        col(StoredUnit.uid),
        col(StoredItem.rank),
        col(StoredUnit.credits),
        col(StoredUnit.addition),
        col(StoredUnit.first_page),
        sa.func.coalesce(StoredItem.document, StoredItem.name),
    ).where(
        col(StoredUnit.run_id) == store.run.id,
        col(StoredItem.run_id) == store.run.id,
        col(StoredItem.rank) == StoredUnit.item,
        col(StoredUnit.about) == "output",
        col(StoredUnit.repeats).is_(None),
        ~col(StoredUnit.erased),
    )
    return [
        EarlierOutput(row, uid, rank, credits[0][0][0], addition, page or 0, document)
        for row, uid, rank, credits, addition, page, document in store.select(query.order_by(col(StoredUnit.id)))
    ]


def outputs_to_rejudge(
    store: Store, study: Study, new: Mapping[int, Sequence[Unit]], earlier: Sequence[EarlierOutput]
) -> list[tuple[int, Unit]]:
    """Choose single outputs, evenly over the systems, each with the rank of the item on whose pages it goes.

    `new` has the units to buy, by their item's rank. The outputs are of those same items where these have some.
    """
    draw = _draw(study)
    candidates = defaultdict[int, list[EarlierOutput]](list)
    for output in _anchors(store, earlier, draw):
        candidates[output.rank].append(output)
    hosts = [rank for rank, units in new.items() for unit in units if unit.subject == "output"]
    earlier_ranks = {output.rank for output in earlier}
    if late := [rank for rank in hosts if rank in earlier_ranks]:
        count = _how_many(study, len(late))
        hosts = sources = [late[n * len(late) // count] for n in range(count)]
    elif study.settings.lab.only:  # an item that is kept to some people must not come onto another's page
        return []
    else:
        sources = draw.sample(sorted(candidates), min(len(candidates), _FEWEST))
        hosts = list(dict.fromkeys(hosts))
    turns = Counter[str]()
    chosen = [
        (host, _take_next(candidates[source], turns).row)
        for host, source in zip(hosts, sources, strict=False)
        if candidates[source]
    ]
    units = _repeated(store, study, (row for _, row in chosen))
    return [(host, units[row]) for host, row in chosen]


def items_to_rejudge(
    store: Store, study: Study, ranks: Collection[int], earlier: Sequence[EarlierOutput]
) -> list[tuple[int, Unit]]:
    """Return every earlier output of these items with its item's rank, for pages that show all of an item."""
    chosen = [output for output in earlier if output.rank in ranks]
    units = _repeated(store, study, (output.row for output in chosen))
    return [(output.rank, units[output.row]) for output in chosen]


def documents_to_rejudge(
    store: Store, study: Study, new_pages: Sequence[Sequence[Unit]], earlier: Sequence[EarlierOutput]
) -> list[list[Unit]]:
    """Choose whole pages, evenly over the systems and at most one of a document.

    They are of the same documents as the new pages where these have some.
    """
    draw = _draw(study)
    pages = defaultdict[int, list[int]](list)
    for output in earlier:
        pages[output.first_page].append(output.row)
    candidates = defaultdict[str, list[EarlierOutput]](list)
    for output in _anchors(store, earlier, draw):
        if output.row == pages[output.first_page][0]:
            candidates[output.document].append(output)
    items = (page[0].item for page in new_pages)
    documents = [item.document.name if item.document else item.name for item in items]
    if late := [document for document in documents if document in candidates]:
        sources = sorted(set(late))
        count = _how_many(study, len(late))
    else:
        sources = sorted(candidates)
        count = min(len(new_pages), _FEWEST)
    turns = Counter[str]()
    chosen = [
        pages[_take_next(candidates[document], turns).first_page]
        for document in draw.sample(sources, min(count, len(sources)))
    ]
    units = _repeated(store, study, (row for page in chosen for row in page))
    return [[units[row] for row in page] for page in chosen]


def _draw(study: Study) -> random.Random:
    return seeded(study.settings.seed, "again", len(study.additions))


def _anchors(store: Store, earlier: Sequence[EarlierOutput], draw: random.Random) -> list[EarlierOutput]:
    """Return, in a random order, the outputs that can measure drift: those that came with their item.

    A written text will not do, since its writer may yet withdraw it.
    """
    first: dict[int, int] = {}
    for output in earlier:
        first[output.rank] = min(output.addition, first.get(output.rank, output.addition))
    writers = store.design.stages[0].system
    shuffled = draw.sample(earlier, len(earlier))
    return [output for output in shuffled if output.addition == first[output.rank] and output.system != writers]


def _how_many(study: Study, new: int) -> int:
    return min(max(math.ceil(study.settings.add.rejudge * new), _FEWEST), new)


def _take_next(candidates: list[EarlierOutput], turns: Counter[str]) -> EarlierOutput:
    """Take out the candidate whose system has had the fewest turns."""
    chosen = min(candidates, key=lambda output: turns[output.system])
    candidates.remove(chosen)
    turns[chosen.system] += 1
    return chosen


def _repeated(store: Store, study: Study, rows: Iterable[int]) -> dict[int, Unit]:
    return {row: replace(unit, repeat=len(study.additions)) for row, unit in load_units(store, rows).items()}
