"""Freezing a design at its first publish, and holding later edits against it."""

import secrets
from collections.abc import Iterator
from typing import Any

from crowdjury.clock import Clock
from crowdjury.errors import StudyError
from crowdjury.hits.settings import Settings
from crowdjury.hits.study import Study
from crowdjury.hits.study_file import dotted
from crowdjury.money import Money, to_cents
from crowdjury.orchestrator.budget import room
from crowdjury.orchestrator.items import digest, store_items
from crowdjury.orchestrator.store import Database, Store, table
from crowdjury.orchestrator.tables import Run, StoredItem

# Keys that may change and are then shown in the report.
_AMENDABLE = ("pay.cap", "pay.hourly_target", "collect.judge_scores", "prolific.")
# Keys that are no part of the design. Of a file, the content counts and not the name.
_FREE = (
    *("title", "test_set", "simulate.", "storage.", "live.public_url", "collect.stall_minutes", "write.seconds"),
    *("pay.seconds_per_answer", "inputs.references", "inputs.metrics", "inputs.outputs", "inputs.items"),
    *("workers.test", "quality.checks=", "page.template", "write.template"),
)
_PARTS = {
    "test": "the test's questions",
    "checks": "the checks",
    "page_template": "the page template",
    "write_template": "the writing template",
}


def start_run(database: Database, study: Study, clock: Clock, **facts: Any) -> Store:
    """Store the design and the items as a new run, all or nothing."""
    writing, now = study.design.settings.task == "write", clock.now()
    run = Run(
        uid=secrets.token_hex(8),
        salt=secrets.token_hex(16),
        study=database.study,
        design=study.design.to_json(),
        writing=writing,
        started_at=now,
        active_at=now,
        used_at=Clock().now(),
        **facts,
    )
    store = Store(database, run, clock)
    with store.transaction() as connection:
        insert = table(Run).insert().values(run.model_dump(exclude={"id"})).returning(table(Run).c.id)
        run.id = connection.execute(insert).scalar_one()
        store_items(store, study.items, writing=writing)
    return store


def refuse_changes(store: Store, study: Study, *, only_items: bool = False) -> None:
    """Raise, naming what changed, unless `study` still has the run's design."""
    frozen, design = store.design, study.design
    changes = [text for key, text in _edits(frozen.settings, design.settings) if not key.startswith(_AMENDABLE)]
    changes += [f"{name} changed" for part, name in _PARTS.items() if getattr(frozen, part) != getattr(design, part)]
    first_round = StoredItem.writing == (frozen.settings.task == "write")
    then = dict(map(tuple, store.rows(StoredItem, first_round, only="name digest")))
    now = {item.name: digest(item) for item in study.items}
    if only_items and then == now:
        return
    if not changes and then != now:
        names = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
        changes.append(f"the outputs differ for {len(names):,} of the items, such as {names[0]!r}")
    if changes:
        remedy = "start a new study" if store.run.origin == "live" else "pass --restart to rehearse afresh"
        raise StudyError(
            f"The design of the {store.run.target} run was frozen at its first publish, but {'; '.join(changes)}. "
            f"Undo the edit, or {remedy}."
        )


def accept_amendments(store: Store, study: Study) -> None:
    """Take over the edits that `refuse_changes` allows."""
    settings = study.design.settings
    cap = store.run.cap if settings.pay.cap is None else to_cents(settings.pay.cap)
    if cap < store.run.cap and cap < (floor := store.run.cap - room(store)):
        raise StudyError(f"pay.cap cannot go below the {Money(floor, settings.live.currency)} already committed.")
    with store.transaction():
        for _, text in _edits(store.design.settings, settings):
            store.amend(f"In study.toml, {text}.")
        store.change_run(
            design=study.design.to_json(), cap=cap, funded=cap if store.run.own_account else store.run.funded
        )


def _edits(then: Settings, now: Settings) -> Iterator[tuple[str, str]]:
    old, new = _flat(then), _flat(now)
    for key in old:
        if old[key] != new[key] and not f"{key}=".startswith(_FREE):
            values = [("unset" if value is None else repr(value)) for value in (old[key], new[key])]
            detail = f" from {values[0]} to {values[1]}" if max(map(len, values)) < 60 else ""
            yield key, f"{key} changed{detail}"


def _flat(settings: Settings) -> dict[str, Any]:
    flat = dotted(settings.model_dump(mode="json"))
    flat["likert.criteria"] = list(settings.likert.criteria.items())  # their order names the page's fields
    return flat
