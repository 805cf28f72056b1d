"""How a run's workers were chosen, what they were shown, and why some were excluded."""

import itertools
from collections import Counter

import numpy as np
import sqlalchemy as sa
from sqlmodel import col

from crowdjury.analysis.conduct import PageShapes, PracticeFacts, Protocol
from crowdjury.hits.design import JUDGE
from crowdjury.hits.pages.practice import count_practice_pages
from crowdjury.orchestrator.pay.budget import Recruitment
from crowdjury.orchestrator.quality.rules import rules
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import Hit, StoredItem, StoredUnit, Worker
from crowdjury.wording import listed

_GROUNDS = {
    "": "by the researchers' own decision",
    "checks": "for missing hidden checks",
    "speed": "for implausible speed",
    "guessing": "for guessing or giving one fixed answer",
    "screen": "for rating the hidden reference too low (ITU-R BS.1534)",
}
_NO_ITEM = -1  # in place of a check's item


def protocol_of(store: Store, recruitment: Recruitment | None) -> Protocol:
    run, settings, brief = store.run, store.design.settings, store.design.judging.brief
    excluded = store.rows(Worker, col(Worker.excluded), col(Worker.worker_id).is_not(None))
    return Protocol(
        recruiter=_recruiter(store, recruitment),
        countries=tuple(settings.workers.countries),
        min_approval=settings.workers.min_approval,
        min_approved_hits=settings.workers.min_approved_hits,
        test_questions=len(store.design.test),
        test_pass_percent=settings.workers.pass_percent,
        tests_passed=run.tests_passed,
        tests_failed=run.tests_failed,
        tests_passed_on_retry=run.tests_passed_on_retry,
        instructions=brief.instructions,
        question=brief.question,
        consent=brief.consent,
        exclusion_rules=() if settings.is_lab else rules(store),
        excluded_for=dict(Counter(_GROUNDS[worker.rule] for worker in excluded).most_common()),
        outputs_left_out=_outputs_left_out(store),
        items_left_out=run.items_left_out if settings.collect.sample else 0,
        pages=_page_shapes(store),
        own_template=store.design.page_template is not None,
        language=settings.page.language,
        own_catalogue=store.design.own_catalogue is not None,
        practice=PracticeFacts(count_practice_pages(store.design), run.practised) if store.design.practice else None,
        media_rules=_media_rules(store),
        page_holds=settings.page.holds,
    )


def _recruiter(store: Store, recruitment: Recruitment | None) -> str:
    if store.run.amazon:
        return "Amazon Mechanical Turk"
    if not store.run.own_account:
        return "a market with Mechanical Turk's API"
    if recruitment:
        return "a stand-in for Prolific" if recruitment.stand_in else "Prolific"
    return "invitations to a self-hosted market"


def _outputs_left_out(store: Store) -> int | None:
    """Return how many outputs sampling left out, or None for a run that did not record it."""
    if store.count(StoredItem, col(StoredItem.outputs_left_out).is_(None)):
        return None
    return store.total(StoredItem, sa.func.coalesce(StoredItem.outputs_left_out, 0))


def _media_rules(store: Store) -> tuple[str, ...]:
    inputs = store.design.settings.inputs
    sentences = []
    if store.count(Hit, Hit.playing_seconds > 0):
        paid = (
            ""
            if store.design.settings.is_lab or store.design.settings.pay.reward
            else ", and its length counted toward the pay"
        )
        sentences.append(f"Each clip had to be played before its questions could be answered{paid}.")
    if inputs.hidden_reference:
        cutoffs = listed([f"{hertz:,}" for hertz in inputs.anchors])
        anchors = f" and the reference low-pass filtered at {cutoffs} Hz" if cutoffs else ""
        sentences.append(
            "Listeners could loop the clips, and switch between them and the labelled reference at the same position. "
            f"The conditions included a hidden reference{anchors}."
        )
    return tuple(sentences)


def _page_shapes(store: Store) -> PageShapes | None:
    """Return the range of items, checks and minutes on the judging pages that someone has answered."""
    of_stage = (col(StoredUnit.run_id) == store.run.id, col(StoredUnit.stage) == JUDGE)
    units = sa.select(col(StoredUnit.id), sa.func.coalesce(StoredUnit.item, _NO_ITEM)).where(*of_stage)
    # There may be millions of units, so they are kept in an array, sorted by id.
    rows = store.select(units.order_by(col(StoredUnit.id)))
    ids, items = np.fromiter(itertools.chain.from_iterable(rows), np.int64).reshape(-1, 2).T.copy()
    pages = sa.select(col(Hit.units), col(Hit.minutes)).where(col(Hit.run_id) == store.run.id)
    shapes = set()
    for shown, minutes in store.select(pages.where(col(Hit.stage) == JUDGE, col(Hit.taken) > 0)):
        on_page = items[ids.searchsorted(shown)].tolist()
        shapes.add((len(set(on_page) - {_NO_ITEM}), on_page.count(_NO_ITEM), minutes))
    if not shapes:
        return None
    return PageShapes(*((min(values), max(values)) for values in zip(*shapes, strict=True)))
