"""Freezing a design at its first publish, and holding later edits against it."""

import secrets
from dataclasses import replace

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.clock import Clock
from crowdjury.errors import StudyError
from crowdjury.hits.changes.additions import FOLDER
from crowdjury.hits.changes.amendments import Edit, edits_between, settings_in_force
from crowdjury.hits.design import WRITE
from crowdjury.hits.study import Study
from crowdjury.money import to_cents
from crowdjury.orchestrator.orders.ordering import withdraw_hits
from crowdjury.orchestrator.pay.budget import room
from crowdjury.orchestrator.store.database import Database
from crowdjury.orchestrator.store.qualification_keys import TEST
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, Qualification, Run, StoredItem
from crowdjury.orchestrator.store.units import digest, store_items, store_units
from crowdjury.orchestrator.targets import Target


def start_run(database: Database, study: Study, target: Target, clock: Clock, *, cap: int, spent_before: int) -> Store:
    """Store the design, the items and the first stage's units as a new run, all or nothing."""
    now = clock.now()
    run = Run(
        uid=secrets.token_hex(8),
        salt=secrets.token_hex(16),
        study=database.study,
        target=target.name,
        endpoint=target.endpoint,
        origin=target.origin,
        amazon=target.amazon,
        design=study.design.to_json(),
        stage=study.design.stages[0].name,
        excludes_guessers=study.settings.quality.exclude_guessers,
        items_left_out=len(study.unseen),
        additions=len(study.additions),
        cap=cap,
        spent_before=spent_before,
        started_at=now,
        active_at=now,
        used_at=Clock().now(),
    )
    store = Store(database, run, clock)
    with store.transaction():
        store.save_run()
        store_items(store, study.items)
        store_units(store, store.stage, study.items)
    return store


def refuse_changes(store: Store, study: Study, *, only_items: bool = False) -> None:
    """Raise, naming what changed, unless the run can take every edit that was made to `study`.

    With `only_items`, no edit is refused while the items and outputs are the same.
    """
    if len(study.additions) < store.run.additions:
        lost = study.folder / FOLDER / str(len(study.additions) + 1)
        raise StudyError(f"{lost} is missing, and the {store.run.target} run holds what was added there. Put it back.")
    study = study.as_of(store.run.additions)
    changes = []
    for edit in edits_between(store.design, study.design):
        refusal = _for_run(store, study, edit).refusal
        if refusal is not None:
            changes.append(f"{edit.text} ({refusal})" if refusal else edit.text)
    changed_items = _changed_items(store, study)
    if only_items and not changed_items:
        return
    if changed_items and not changes:
        changes.append(f"the outputs differ for {len(changed_items):,} of the items, such as {changed_items[0]!r}")
    if changes:
        remedy = "start a new study" if store.run.origin == "live" else "pass --restart to rehearse afresh"
        raise StudyError(
            f"The design of the {store.run.target} run was frozen at its first publish, but {'; '.join(changes)}. "
            f"Undo the edit, or {remedy}."
        )


def costs_more(store: Store, study: Study) -> bool:
    """Whether the edits to `study` raise the pay or buy more votes."""
    return any(edit.effect in ("terms", "votes") for edit in edits_between(store.design, study.design))


def accept_amendments(store: Store, study: Study, *, default_cap: int = 0) -> None:
    """Take over the edits that `refuse_changes` allows. The next publish replaces the pages that they outdate.

    Where the study file sets no cap, the run's rises to `default_cap`.
    """
    frozen, settings, run = store.design, study.settings, store.run
    cap = max(run.cap, default_cap) if settings.pay.cap is None else to_cents(settings.pay.cap)
    if cap < run.cap and cap < (floor := run.cap - room(store)):
        raise StudyError(f"pay.cap cannot go below the {store.money(floor)} already committed.")
    edits = edits_between(frozen, study.design)
    amended = replace(
        frozen,
        settings=settings_in_force(frozen.settings, settings),
        page_template=study.design.page_template,
        write_template=study.design.write_template,
        practice=study.design.practice,
        own_catalogue=study.design.own_catalogue,
    )
    with store.transaction():
        for edit in edits:
            store.amend(f"In study.toml, {edit.text}.", last_hit=_outdate(store, edit))
        run.cap = cap
        store.replace_design(amended)


def _changed_items(store: Store, study: Study) -> list[str]:
    """Return the names of the items that the study's files have gained, lost or changed since they were stored."""
    query = sa.select(col(StoredItem.name), col(StoredItem.digest)).where(col(StoredItem.run_id) == store.run.id)
    then = dict(store.select(query))
    now = {item.name: digest(item) for item in study.items}
    return sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))


def _for_run(store: Store, study: Study, edit: Edit) -> Edit:
    """Refuse an edit that the design allows, but not the point that the run has reached."""
    if edit.key == "write.writers" and store.run.stage != WRITE:
        return replace(edit, refusal="the writing is over")
    stage = study.design.stage(store.run.stage)
    if edit.key == stage.reward_key and stage.pay.reward and store.stage.pay.reward is None:
        paid_more = Hit.reward > to_cents(stage.pay.reward)
        if store.count(Hit, Hit.stage == stage.name, ~col(Hit.follow_up), paid_more):
            return replace(edit, refusal="pay can only be raised, and some pages have paid more")
    return edit


def _outdate(store: Store, edit: Edit) -> int:
    """Mark what the market holds in its old form. Return the id of the last HIT that is to be replaced, or 0."""
    if edit.effect == "wording":
        store.run.practice_sent = False
        if edit.key == "page.practice":
            return 0
        tests = store.rows(Qualification, Qualification.key == TEST)
        for test in tests:
            test.outdated = True
        store.save(tests)
    other_stage = edit.key.startswith("write.") and store.run.stage != WRITE
    if edit.effect in ("none", "votes") or other_stage:
        return 0
    hits = store.rows(Hit, Hit.stage == store.run.stage)
    for hit in hits:
        hit.outdated = True
    store.save(hits)
    if store.design.settings.is_lab:  # its pages are rewritten in place, so that people can still go back to them
        return 0
    withdraw_hits(store, hits)
    return hits[-1].id if hits else 0
