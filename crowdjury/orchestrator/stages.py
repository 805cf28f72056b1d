"""A run's stages: their votes as the policies take them, and how one stage leads to the next."""

import json
from dataclasses import replace
from functools import cache

import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.hits.content import Markdown, PlainText
from crowdjury.hits.design import Stage
from crowdjury.hits.items import Output
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import StoredItem, StoredUnit
from crowdjury.orchestrator.store.tally import Tally, tally
from crowdjury.orchestrator.store.units import load_items, store_units


def tallies_so_far(store: Store) -> list[Tally]:
    """Return the tally of each stage up to the one that the run is in."""
    names = [stage.name for stage in store.design.stages]
    return [tally(store, stage) for stage in store.design.stages[: names.index(store.run.stage) + 1]]


def votes_by_place(counted: Tally) -> pd.DataFrame:
    """Return the valid votes as the policies take them, with each unit named by its place in `counted.units`."""
    votes = counted.votes()[["unit", "worker", "criterion", "label"]]
    return votes.assign(unit=counted.units.index.get_indexer(votes["unit"]))


def credits_of(store: Store, counted: Tally) -> pd.DataFrame:
    """Say which systems each unit speaks for, as the policies take it."""
    query = sa.select(col(StoredUnit.id), sa.cast(StoredUnit.credits, sa.Text)).where(
        col(StoredUnit.run_id) == store.run.id, col(StoredUnit.stage) == counted.stage.name, ~col(StoredUnit.erased)
    )
    credited = cache(_credited_systems)  # many units have the same credits
    rows = [(unit, *systems) for unit, stored in store.select(query) for systems in credited(stored)]
    credits = pd.DataFrame(rows, columns=["unit", "system", "system_a", "system_b", "systems"])
    return credits.assign(unit=counted.units.index.get_indexer(credits["unit"]))


def _credited_systems(stored: str) -> list[tuple[str | None, ...]]:
    """Turn a unit's stored credits into its rows of `credits_of`, without the unit."""
    sides = json.loads(stored)
    if len(sides) == 1:
        return [(system, None, None, None) for system, _ in sides[0]]
    if len(sides) == 2:
        return [(None, sides[0][0][0], sides[1][0][0], None)]
    return [(None, None, None, json.dumps([side[0][0] for side in sides]))] if sides else []


def written(store: Store, stage: Stage) -> dict[int, list[tuple[int, str]]]:
    """Return the texts that count in a writing stage as (worker, text), by the item's rank."""
    counted = tally(store, stage)
    votes = counted.votes()
    ranks = counted.units.loc[votes["unit"], "item"]
    texts: dict[int, list[tuple[int, str]]] = {}
    for rank, worker, text in zip(ranks.tolist(), votes["worker"].tolist(), votes["label"].tolist(), strict=True):
        texts.setdefault(rank, []).append((worker, text))
    return texts


def open_next_stage(store: Store, following: Stage) -> None:
    """Add what people wrote to each item's outputs, and store the units of the stage that judges them."""
    system = store.stage.system or ""
    texts = written(store, store.stage)
    items = []
    rows = store.rows(StoredItem)
    for row, item in zip(rows, load_items(store, rows).values(), strict=True):
        theirs = texts.get(row.rank, [])
        # A written text is shown in the format of the outputs beside it, or it would stand out.
        content = Markdown if store.design.settings.inputs.format == "markdown" else PlainText
        outputs = (Output(system, number, content(text)) for number, (_, text) in enumerate(theirs, 1))
        items.append(replace(item, outputs=(*item.outputs, *outputs)))
        row.authors = [worker for worker, _ in theirs]
        row.waiting = []
    with store.transaction():
        store.save(rows)
        store_units(store, following, items)
        store.run.stage = following.name
        store.save_run()
