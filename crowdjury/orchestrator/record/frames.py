"""The DataFrames of a `Record`: items, outputs, votes, responses, extra fields and written texts."""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.batches import batched
from crowdjury.hits.content import MEDIA_FORMATS, Content, content_of
from crowdjury.hits.media.served import served_path
from crowdjury.hits.units import Subject
from crowdjury.orchestrator.lab.remarks import replaced_answers, standing_notes
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Assignment, Hit, StoredItem, StoredUnit
from crowdjury.orchestrator.store.tally import PAGE, UNANSWERED, Tally, tally

_PLACE = ["position", "page_size", "nth", "excluded"]
_ROWS_AT_ONCE = 20_000


class Frames:
    """`tallies` are those of the run's stages so far, and `named` gives each worker's name."""

    def __init__(self, store: Store, tallies: Sequence[Tally], named: dict[int, str]) -> None:
        self._store = store
        self._tallies = tallies
        self._named = pd.Series(named, dtype=str)
        judging = store.design.judging
        self._judged = tallies[-1] if tallies[-1].stage.name == judging.name else tally(store, judging)

    @cached_property
    def items(self) -> pd.DataFrame:
        """Indexed by rank."""
        query = sa.select(col(StoredItem.name), col(StoredItem.input), col(StoredItem.columns))
        query = query.where(col(StoredItem.run_id) == self._store.run.id).order_by(col(StoredItem.rank))
        items = []
        for name, stored, columns in self._store.select(query):
            content = content_of(*stored)
            file_format = {"input_format": content.format} if content.file else {}
            items.append({"item": name, "input": content.text, **columns, **file_format})
        return pd.DataFrame(items, dtype=str).fillna("")

    def outputs(self) -> pd.DataFrame:
        outputs = self._credits[["item", "system", "output", "text", "rank", "format"]]
        outputs = outputs.drop_duplicates(["item", "system", "output"], ignore_index=True)
        if files := self._output_files():
            cells = {file.source: file.cell for file in files}
            outputs = outputs.assign(text=outputs["text"].map(cells).fillna(outputs["text"])).astype({"format": str})
        else:
            del outputs["format"]
        if (self.items["input"] != self.items["item"]).any():
            return outputs.assign(input=self.items["input"].array.take(outputs["rank"].to_numpy()))
        return outputs

    def media(self) -> dict[str, Path]:
        """Return where each file of the inputs and outputs is now, by its path as the user wrote it."""
        contents = self._output_files()
        if "input_format" in self.items:
            query = sa.select(col(StoredItem.input)).where(col(StoredItem.run_id) == self._store.run.id)
            contents += [content_of(*stored) for (stored,) in self._store.select(query)]
        folder = self._store.database.study_folder
        return {content.cell: served_path(folder, content.file) for content in contents if content.file}

    def votes(self, *, compact: bool = False) -> pd.DataFrame:
        """Return `Record.votes`. With `compact`, the columns that have few values take a byte or two a row."""
        form = self._judged.stage.form
        votes = self._votes()
        if compact:
            votes = votes.astype({"worker": "category", "position": "int16", "page_size": "int16"})
        if len(self._added):
            votes = votes[~votes["row"].isin(self._added["repeats"].dropna().index)]
        if "output" in form.subjects:
            credits = self._credits_of("output").drop(columns="side")
            if compact:
                credits = credits.astype({"system": "category", "output": "category"})
            votes = votes.merge(credits, on="row", how="left")
        if "pair" in form.subjects:
            credits = self._credits_of("pair")
            first, second = (credits[credits["side"] == side].drop(columns="side") for side in (0, 1))
            votes = votes.merge(first.merge(second, on="row", suffixes=("_a", "_b")), on="row", how="left")
            votes["left"] = votes["left"].map({False: "a", True: "b"}).where(votes["system_a"].notna())
        else:
            del votes["left"]
        if "set" in form.subjects:
            votes = votes.merge(self._sets(), on="row", how="left")
            votes["shown"] = votes["shown"].astype(str).fillna(votes.pop("stored_order"))
        else:
            del votes["shown"]
        return votes.drop(columns="row")

    def rejudged(self) -> pd.DataFrame | None:
        if self._added.empty or "output" not in self._judged.stage.form.subjects:
            return None
        votes = self._votes()
        # A page that shows all of an item also repeats its late outputs, whose first crowd had drifted already.
        own = votes[~votes["row"].isin(self._added["repeats"].dropna().index)]
        late = own.loc[own["addition"] > own.groupby("item")["addition"].transform("min"), "unit"]
        votes = votes.assign(unit=votes["row"].map(self._added["repeats"])).dropna(subset="unit")
        votes = votes[~votes["unit"].isin(late)]
        return votes.drop(columns=["row", "left", "shown"]).astype({"unit": str}).reset_index(drop=True)

    def responses(self) -> pd.DataFrame:
        frames = []
        for counted in self._tallies:
            given = self._described(counted.responses[counted.responses["answer"] != UNANSWERED])
            questions = pd.array([question.name for question in counted.stage.form.questions], dtype=str)
            values = pd.Series(counted.values, dtype=object).array
            frame = given[["page", "worker", "item", "unit", "role"]].assign(
                question=questions.take(given["question"].to_numpy()),
                value=values.take(given["answer"].to_numpy()),
                counted=given["nth"] > 0,
            )
            frames.append(frame)
        return pd.concat(frames, ignore_index=True)

    def fields(self) -> pd.DataFrame:
        query = sa.select(col(Hit.number), col(Assignment.worker), col(Assignment.extra)).order_by(col(Assignment.id))
        query = query.where(col(Assignment.hit) == Hit.id, col(Assignment.run_id) == self._store.run.id)
        rows = [
            (page, self._named[worker], self._page_items[page], name, value)
            for page, worker, extra in list(self._store.select(query.where(col(Assignment.extra).is_not(None))))
            for name, values in (extra or {}).items()
            for value in values
        ]
        return pd.DataFrame(rows, columns=["page", "worker", "item", "field", "value"]).astype({"page": int})

    def revisions(self) -> pd.DataFrame:
        rows = []
        for page, worker, unit, *answer in replaced_answers(self._store):
            about = (
                (self._page_items[page], f"page-{page}") if unit is None else self._units.loc[unit, ["item", "unit"]]
            )
            rows.append((page, self._named[worker], *about, *answer))
        columns = ["page", "worker", "item", "unit", "question", "value", "given", "replaced"]
        return pd.DataFrame(rows, columns=columns, dtype=object).astype({"page": int})

    def notes(self) -> pd.DataFrame:
        query = sa.select(col(Hit.id), col(Hit.number)).where(col(Hit.run_id) == self._store.run.id)
        pages = dict(self._store.select(query))
        rows = [
            (pages[n.hit], self._named[n.worker], self._page_items[pages[n.hit]], n.flagged, n.comment, n.at)
            for n in standing_notes(self._store)
        ]
        return pd.DataFrame(rows, columns=["page", "worker", "item", "flagged", "comment", "at"])

    def written(self) -> pd.DataFrame | None:
        """Once judging has begun, the texts that went to it; before that, the valid ones so far."""
        if (system := self._tallies[0].stage.system) is None:
            return None
        if len(self._tallies) == 1:
            texts = self._described(self._tallies[0].votes()).rename(columns={"label": "text"})
        else:
            query = sa.select(col(StoredItem.rank), col(StoredItem.authors))
            authors = dict(self._store.select(query.where(col(StoredItem.run_id) == self._store.run.id)))
            texts = self.outputs().query("system == @system", local_dict={"system": system})
            numbers = zip(texts["rank"], texts["output"], strict=True)
            texts = texts.assign(worker=[self._named[authors[rank][int(number) - 1]] for rank, number in numbers])
        return texts[["item", "worker", "text"]].astype(str).reset_index(drop=True)

    def _votes(self) -> pd.DataFrame:
        """Return the answers to the judging form, each once, with their unit's `row` in the database."""
        named = ["criterion"] if self._judged.stage.form.questions[0].name else []
        votes = self._described(self._judged.votes(excluded=True, page=True)).rename(columns={"swapped": "left"})
        votes = votes[["row", "item", "unit", *named, "worker", "label", *_PLACE, "left", "shown"]]
        if len(self._added):
            votes = votes.assign(addition=votes["row"].map(self._added["addition"]).fillna(0).astype(int))
        return votes.astype(dict.fromkeys(named, str))

    def _output_files(self) -> list[Content]:
        files = self._credits.loc[self._credits["format"].isin(MEDIA_FORMATS), ["text", "format"]]
        return [content_of(*stored) for stored in files.itertuples(index=False)]

    def _credits_of(self, subject: Subject) -> pd.DataFrame:
        credits = self._credits[["row", "side", "system", "output"]]
        units = self._judged.units
        return credits[credits["row"].isin(units.index[units["about"] == subject])]

    def _sets(self) -> pd.DataFrame:
        """Return the `systems` and `outputs` of each set, and its `stored_order`, each as a JSON array."""
        members: dict[int, list[tuple[str, int]]] = defaultdict(list)
        for row, _, system, output in self._credits_of("set").itertuples(index=False):
            members[row].append((system, int(output)))
        rows = [
            (row, *(json.dumps(part, ensure_ascii=False) for part in (*zip(*own, strict=True), [*range(len(own))])))
            for row, own in members.items()
        ]
        return pd.DataFrame(rows, columns=["row", "systems", "outputs", "stored_order"]).astype({"row": np.int32})

    @cached_property
    def _added(self) -> pd.DataFrame:
        """The units that came with an `addition`, by their row's id, and the earlier unit that each `repeats`."""
        query = sa.select(col(StoredUnit.id), col(StoredUnit.addition), col(StoredUnit.repeats))
        query = query.where(col(StoredUnit.run_id) == self._store.run.id, col(StoredUnit.addition) > 0)
        return pd.DataFrame(self._store.select(query), columns=["row", "addition", "repeats"]).set_index("row")

    def _described(self, responses: pd.DataFrame) -> pd.DataFrame:
        """Name the responses' workers, items and units. `row` is then the unit's id in the database."""
        place = self._units.index.get_indexer(responses["unit"])
        about_page = responses["unit"] == PAGE
        named = {name: self._units[name].array.take(place, allow_fill=True) for name in ("unit", "item", "role")}
        described = responses.assign(row=responses["unit"], worker=responses["worker"].map(self._named), **named)
        if about_page.any():
            pages = responses.loc[about_page, "page"]
            described.loc[about_page, "unit"] = "page-" + pages.astype(str)
            described.loc[about_page, "item"] = pages.map(self._page_items)
            described.loc[about_page, "role"] = "real"
        return described.astype({"worker": str})

    @cached_property
    def _units(self) -> pd.DataFrame:
        """Every unit of the run by its row's id, checks included."""
        items = self.items["item"].tolist()
        checks = {c.unit.id: c.unit.item.name for c in self._store.design.checks}
        query = sa.select(col(StoredUnit.id), col(StoredUnit.uid), col(StoredUnit.item), col(StoredUnit.repeats))
        rows = self._store.select(query.where(col(StoredUnit.run_id) == self._store.run.id))
        units = (
            (row, uid, checks[uid], "check")
            if rank is None
            else (row, uid, items[rank], "repeat" if repeats else "real")
            for row, uid, rank, repeats in rows
        )
        return _frame(units, {"row": "int64", "unit": "str", "item": "str", "role": "str"}).set_index("row")

    @cached_property
    def _page_items(self) -> dict[int, str]:
        """The item that each page is filed under: that of its first real unit."""
        items = self._units.loc[self._units["role"] != "check", "item"].to_dict()
        query = sa.select(col(Hit.number), col(Hit.units)).where(col(Hit.run_id) == self._store.run.id)
        return {page: next(items[u] for u in units if u in items) for page, units in self._store.select(query)}

    @cached_property
    def _credits(self) -> pd.DataFrame:
        """A row for each output of each judged unit. `side` is its place in the unit, from 0."""
        query = sa.select(col(StoredUnit.id), col(StoredUnit.item), col(StoredUnit.outputs), col(StoredUnit.credits))
        query = query.where(col(StoredUnit.run_id) == self._store.run.id, col(StoredUnit.role) == "real")
        query = query.where(col(StoredUnit.stage) == self._judged.stage.name, ~col(StoredUnit.erased))
        rows = (
            (row, side, rank, sys.intern(system), sys.intern(str(number)), output[0], sys.intern(output[1]))
            for row, rank, outputs, credits in self._store.select(query.order_by(col(StoredUnit.id)))
            for side, output in enumerate(outputs)
            for system, number in credits[side]
        )
        types = {"row": "int32", "side": "int16", "rank": "int64", "system": "str", "output": "str", "text": "str"}
        frame = _frame(rows, types | {"format": "str"}).astype({"format": "category"})
        return frame.assign(item=self.items["item"].array.take(frame["rank"].to_numpy()))


def _frame(rows: Iterator[tuple[object, ...]], types: Mapping[str, str]) -> pd.DataFrame:
    """Build a table in parts, since a million rows as tuples take memory that Python never gives back."""
    parts = [pd.DataFrame(columns=list(types)).astype(types)]
    for part in batched(rows, _ROWS_AT_ONCE):
        parts.append(pd.DataFrame(part, columns=list(types)).astype(types))
    return pd.concat(parts, ignore_index=True)
