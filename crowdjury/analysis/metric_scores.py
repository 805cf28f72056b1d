"""Systems' automatic scores: the mean over items of the mean over outputs, each against its best reference."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from crowdjury import __version__
from crowdjury.analysis.intervals import clustered_mean
from crowdjury.errors import InputError, MissingExtraError
from crowdjury.files.values import one_spelling
from crowdjury.metrics import semeval
from crowdjury.metrics.interface import ItemTexts, Metric, ModelChoice
from crowdjury.metrics.loading import LOADERS
from crowdjury.metrics.names import ISOMORPHIC, LEXICAL, TITLES, metric_names
from crowdjury.progress import Progress, silent
from crowdjury.wording import counted

_EXAMPLES = 3
_LONGEST_TEXT = 100_000  # characters; aligning two texts takes time in the square of their length
_USUAL_MODEL = ModelChoice()

Key = TypeVar("Key", bound=Hashable)
Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Scores:
    """Systems' automatic scores, from 0 to 100.

    `systems` is ranked by the first of `columns`, on the items that all systems share. It has `system`, the `items` and
    `outputs` scored, and each column with the ends of its 95% interval, as in `meteor`, `meteor_low` and `meteor_high`.
    `outputs` has `item`, `system`, `text` and each metric, for every output whose item has references.
    `missing` has `system`, `item` and `lacks` ("references" or "outputs"); `notes` sums it up for people.
    """

    systems: pd.DataFrame
    outputs: pd.DataFrame
    missing: pd.DataFrame
    signatures: dict[str, str]
    notes: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the scores: one for each metric, and two for SemEval."""
        return tuple(self.signatures)

    @property
    def titles(self) -> dict[str, str]:
        """Each column's heading."""
        return {column: TITLES[column] for column in self.columns}


def score_systems(
    outputs: pd.DataFrame,
    references: pd.DataFrame,
    metrics: Iterable[str] = LEXICAL,
    *,
    model: ModelChoice = _USUAL_MODEL,
    skip_unavailable: bool = False,
    progress: Progress = silent,
) -> Scores:
    """Score `outputs` (item, system, text; best first) against `references` (item, reference, optional count).

    A system is scored on the items that have both its outputs and references. SemEval instead counts an item without
    outputs as 0, as its task did. With `skip_unavailable`, a metric that is not installed is left out with a note.
    """
    metrics = metric_names(metrics)
    items = one_spelling(pd.concat([outputs["item"], references["item"]], ignore_index=True)).array
    outputs, references = outputs.assign(item=items[: len(outputs)]), references.assign(item=items[len(outputs) :])
    wanted = _listed_by(references["item"].tolist(), references["reference"].tolist())
    scored = outputs.loc[outputs["item"].isin(list(wanted)), ["item", "system", "text"]].reset_index(drop=True)
    _check_texts(outputs, scored, references)
    missing = _missing(outputs, list(wanted))
    notes = _notes(outputs, scored, missing, metrics)

    settings: dict[str, str] = {}
    by_item = {}
    for name in metrics:
        if name == "semeval":
            scored[name], by_item[ISOMORPHIC], by_item[name] = _semeval(scored, references, wanted, progress)
            settings |= dict.fromkeys((ISOMORPHIC, name), semeval.SETTINGS)
            continue
        try:
            metric = LOADERS[name](model)
        except MissingExtraError as error:
            if not skip_unavailable:
                raise
            notes.append(f"{TITLES[name]} is left out. {error}")
            continue
        scored[name] = _score_outputs(metric, scored, wanted, progress)
        by_item[name] = scored.groupby(["system", "item"], sort=False)[name].mean()
        settings[name] = metric.settings
        notes += metric.notes()

    signatures = {name: _signature(name, own) for name, own in settings.items()}
    systems = _systems(outputs["system"].unique(), scored, by_item)
    if by_item:
        column = next(iter(by_item))
        systems, basis = _ranked(systems, column, by_item[column])
        notes += basis
    return Scores(systems, scored, missing, signatures, tuple(notes))


def _check_texts(outputs: pd.DataFrame, scored: pd.DataFrame, references: pd.DataFrame) -> None:
    if scored.empty:
        raise InputError(
            f"No item has both outputs and references. The outputs are for {_examples_of(outputs['item'])}; "
            f"the references are for {_examples_of(references['item'])}. Name each item the same way in both."
        )
    for kind, table, column in (("An output", scored, "text"), ("A reference", references, "reference")):
        too_long = table.loc[table[column].str.len() > _LONGEST_TEXT, "item"]
        if len(too_long):
            raise InputError(f"{kind} of {_examples_of(too_long)} is over {_LONGEST_TEXT:,} characters. Shorten it.")


def _score_outputs(
    metric: Metric, scored: pd.DataFrame, wanted: dict[str, list[str]], progress: Progress
) -> np.ndarray:
    """Return each row's score from 0 to 100. A text that several systems wrote for an item is scored once."""
    distinct = scored.drop_duplicates(["item", "text"])
    texts = _listed_by(distinct["item"].tolist(), distinct["text"].tolist())
    values = metric.score([ItemTexts(own, list(dict.fromkeys(wanted[item]))) for item, own in texts.items()], progress)
    value_of = dict(zip([(item, text) for item, own in texts.items() for text in own], values, strict=True))
    rows = zip(scored["item"].tolist(), scored["text"].tolist(), strict=True)
    return 100 * np.array([value_of[row] for row in rows])


def _semeval(
    scored: pd.DataFrame, references: pd.DataFrame, wanted: dict[str, list[str]], progress: Progress
) -> tuple[np.ndarray, pd.Series, pd.Series]:
    """Return each output's best value, then the isomorphic and non-isomorphic scores by system and item."""
    counts = _listed_by(references["item"].tolist(), references.get("count", [1] * len(references)))
    texts, best = scored["text"].to_numpy(), np.zeros(len(scored))
    rows = _listed_by(zip(scored["system"], scored["item"], strict=True), range(len(scored)))
    everything = pd.MultiIndex.from_product([scored["system"].unique(), list(wanted)], names=["system", "item"])
    both = np.zeros((len(everything), 2))
    for done, (system, item) in enumerate(everything):
        if own := rows.get((system, item)):
            isomorphic, best[own] = semeval.score_item(texts[own].tolist(), wanted[item], counts[item])
            both[done] = isomorphic, best[own].mean()
        progress("SemEval", done + 1, len(everything))
    return 100 * best, pd.Series(100 * both[:, 0], everything), pd.Series(100 * both[:, 1], everything)


def _signature(column: str, settings: str) -> str:
    combined = "refs:one-to-one|mean:items" if column == ISOMORPHIC else "refs:best|mean:outputs,items"
    return f"{column}|{settings}|{combined}|ci:95,t|crowdjury:{__version__}"


def _systems(names: Iterable[str], scored: pd.DataFrame, by_item: dict[str, pd.Series]) -> pd.DataFrame:
    sizes = scored.groupby("system")["item"].agg(items="nunique", outputs="size")
    table = sizes.reindex(pd.Index(list(names), name="system"), fill_value=0)
    for column, values in by_item.items():
        rows = {
            system: clustered_mean(own, np.arange(len(own)), bounds=(0, 100))
            for system, own in values.groupby(level="system")
        }
        table = table.join(pd.DataFrame(rows, index=[column, f"{column}_low", f"{column}_high"]).T)
    return table.reset_index()


def _ranked(systems: pd.DataFrame, column: str, by_item: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Order the systems on the items that they share, so that none gains by leaving hard items out.

    Also return a note, if those are not all the items.
    """
    systems = systems.sort_values(column, ascending=False, kind="stable", ignore_index=True)
    grid = by_item.unstack("system")
    shared = grid.dropna()
    if len(shared) == len(grid):
        return systems, []
    if shared.empty:
        return systems, ["No item has outputs from every system, so the order of the systems is no ranking."]
    means = shared.mean()
    systems = systems.sort_values("system", key=lambda names: -names.map(means), kind="stable", ignore_index=True)
    figures = ", ".join(f"{name} {means[name]:.2f}" for name in systems["system"] if name in means)
    return systems, [f"Ranked by {TITLES[column]} on the {counted(len(shared), 'item')} that all share: {figures}."]


def _missing(outputs: pd.DataFrame, referenced: list[str]) -> pd.DataFrame:
    rows, known = [], set(referenced)
    for system, items in _listed_by(outputs["system"].tolist(), outputs["item"].tolist()).items():
        own = dict.fromkeys(items)
        rows += [(system, item, "references") for item in own if item not in known]
        rows += [(system, item, "outputs") for item in referenced if item not in own]
    return pd.DataFrame(rows, columns=["system", "item", "lacks"], dtype="str")


def _notes(outputs: pd.DataFrame, scored: pd.DataFrame, missing: pd.DataFrame, metrics: Sequence[str]) -> list[str]:
    notes = []
    if len(items := missing.loc[missing["lacks"] == "references", "item"].unique()):
        notes.append(f"Left out for lack of references: {counted(len(items), 'item')} ({_examples_of(items)}).")
    gaps = missing[missing["lacks"] == "outputs"].groupby("system", sort=False)["item"].agg(tuple)
    outcome = "Scored 0 by SemEval and left out of any other metric" if "semeval" in metrics else "Left out"
    for absent, systems in _listed_by(gaps, gaps.index).items():
        who = "any system" if 1 < len(systems) == outputs["system"].nunique() else _examples_of(systems)
        notes.append(
            f"{outcome} for lack of outputs from {who}: {counted(len(absent), 'item')} ({_examples_of(absent)})."
        )
    if empty := int(scored["text"].str.strip().eq("").sum()):
        notes.append(f"Scored 0 for being empty: {counted(empty, 'output')}.")
    return notes


def _listed_by(keys: Iterable[Key], values: Iterable[Entry]) -> dict[Key, list[Entry]]:
    listed = defaultdict(list)
    for key, value in zip(keys, values, strict=True):
        listed[key].append(value)
    return dict(listed)


def _examples_of(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    shown = ", ".join(repr(name[:60]) for name in distinct[:_EXAMPLES]) or "nothing"
    return shown + (f" and {len(distinct) - _EXAMPLES:,} more" if len(distinct) > _EXAMPLES else "")
