"""A lab study's colleagues, and the pages that each is given. Nothing is sent here."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa
from sqlmodel import col

from crowdjury.errors import InputError, StudyError
from crowdjury.hits.items import seeded
from crowdjury.hits.settings import Settings
from crowdjury.orchestrator.lab.sharing import PageNeed, is_shared, lacks_people, share_out
from crowdjury.orchestrator.mturk.collecting import workers_of
from crowdjury.orchestrator.orders.ordering import order_lab_pages
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.store.tables import READABLE, Assignment, Hit, StoredItem, StoredUnit, Worker


class Coverage(NamedTuple):
    """How a stage's pages are shared: the fewest people who do one, and how many pages everyone does."""

    fewest: int
    shared: int
    pages: int


@dataclass
class _Page:
    """A page's latest HIT, all who have answered the page, and those of them whose answers count."""

    hit: Hit
    answered: frozenset[int] = frozenset()
    counted: frozenset[int] = frozenset()

    @property
    def waiting(self) -> frozenset[int]:
        return frozenset(self.hit.people or ()) - self.answered


def change_team(
    store: Store, named: Mapping[str, str], *, drop: Sequence[str] = (), heir: str | None = None, most_bytes: int
) -> None:
    """Take people on, let others go, and share the pages out again, all or nothing.

    `named` has each person's name by their id at the market. `drop` and `heir` are such ids too.
    """
    with store.transaction():
        under_way = store.count(Hit) > 0
        workers = workers_of(store, [*named, *drop])
        newcomers = [workers[known] for known in named if workers[known].benched or not workers[known].name]
        leavers = [workers[known] for known in drop if not workers[known].benched]
        for worker in newcomers:
            worker.name = named[str(worker.worker_id)]
            worker.benched = False
            if under_way:
                store.amend(f"{worker.pseudonym} joined.")
        for worker in leavers:
            worker.benched = True
            store.amend(f"{worker.pseudonym} dropped out, and the answers that they had given were kept.")
        store.save(workers.values())
        if not _at_work(store):
            raise InputError(
                "That would leave nobody to do the study. Name someone, or close it with `crowdjury stop`."
            )
        rebalanced = () if heir else [worker.id for worker in newcomers]
        assign_pages(store, most_bytes=most_bytes, newcomers=rebalanced, heir=workers[heir].id if heir else None)
        _check_shares(store)


def assign_pages(store: Store, *, most_bytes: int, newcomers: Iterable[int] = (), heir: int | None = None) -> int:
    """Commit who is to do each page of the stage. Return how many pages have too few people who may do them."""
    with store.transaction():
        order_lab_pages(store, most_bytes=most_bytes)
        hits = store.rows(Hit, Hit.stage == store.run.stage)
        (answered, _) = _answers(store)
        needs = _needs(store, hits)
        draw = seeded(store.design.settings.seed, "sharing", store.run.stage)
        shares = dict(zip(needs, share_out(list(needs.values()), draw, newcomers=newcomers, heir=heir), strict=True))
        for hit in hits:
            share = shares.get(hit.id, set())
            if hit.people is None or share != set(hit.people) - answered[hit.id]:
                hit.people = sorted(share | answered[hit.id])
                hit.assigned = hit.assigned + 1
            hit.ordered = hit.taken + len(share)
        store.save(hits)
    return sum(lacks_people(needs[hit], share) for hit, share in shares.items())


def coverage(store: Store) -> Coverage:
    """Describe the judging as it has been done or, while the study is open, given out."""
    pages = _pages(store, store.rows(Hit, Hit.stage == store.design.judging.name))
    people = [page.counted if store.run.closed else page.counted | page.waiting for page in pages]
    team = {worker.id for worker in _at_work(store)}
    fewest = min((len(theirs) for theirs in people if theirs), default=1)
    return Coverage(fewest, sum(team <= theirs for theirs in people), len(pages))


def _at_work(store: Store) -> list[Worker]:
    return store.rows(Worker, Worker.name != "", ~col(Worker.benched), ~col(Worker.excluded))


def _answers(store: Store) -> tuple[defaultdict[int, set[int]], defaultdict[int, set[int]]]:
    """Return who has answered each HIT, and whose answers to it count."""
    answered, counted = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    query = sa.select(col(Assignment.hit), col(Assignment.worker), READABLE & ~col(Worker.excluded))
    for hit, worker, counts in store.select(
        query.where(col(Assignment.worker) == Worker.id, col(Assignment.run_id) == store.run.id)
    ):
        answered[hit].add(worker)
        if counts:
            counted[hit].add(worker)
    return answered, counted


def _pages(store: Store, hits: Sequence[Hit]) -> list[_Page]:
    """Return the pages that `hits` show, in the order of their first HITs.

    A HIT is replaced when one of its texts is erased. Whoever had answered it has then done the page.
    """
    answered, counted = _answers(store)
    checks = {check.id for check in store.rows(StoredUnit, StoredUnit.role == "check")}
    pages: list[_Page] = []
    page_of_unit: dict[int, _Page] = {}
    for hit in hits:
        units = [unit for unit in hit.units if unit not in checks]
        page = page_of_unit.get(units[0])
        if page is None:
            page = _Page(hit)
            pages.append(page)
        page.hit = hit
        page.answered |= answered[hit.id]
        page.counted |= counted[hit.id]
        page_of_unit.update(dict.fromkeys(units, page))
    return pages


def _needs(store: Store, hits: Sequence[Hit]) -> dict[int, PageNeed]:
    """Return what each page needs, by the id of its open HIT."""
    allowed = _allowed_by_unit(store)
    needs = {}
    for number, page in enumerate(_pages(store, hits)):
        people = [allowed[unit] for unit in page.hit.units if unit in allowed]
        if people and page.hit.state == "open":
            wanted = store.stage.collect.votes if store.stage.system else _people_wanted(store.design.settings, number)
            needs[page.hit.id] = PageNeed(
                wanted, frozenset.intersection(*people), page.answered, page.counted, page.waiting
            )
    return needs


def _people_wanted(settings: Settings, number: int) -> int | None:
    lab = settings.lab
    return None if lab.people_per_page == "all" or is_shared(number, lab.shared) else lab.people_per_page


def _allowed_by_unit(store: Store) -> dict[int, frozenset[int]]:
    """Return who may do each real unit of the stage: those to whom its item is kept, but for any who wrote for it."""
    team = _at_work(store)
    only = store.design.settings.lab.only
    by_rank = {}
    items = sa.select(col(StoredItem.rank), col(StoredItem.name), col(StoredItem.columns), col(StoredItem.authors))
    for rank, name, columns, authors in store.select(items.where(col(StoredItem.run_id) == store.run.id)):
        kept = [reservation for reservation in only if reservation.covers(name, columns)]
        by_rank[rank] = frozenset(
            worker.id
            for worker in team
            if worker.id not in authors and all(reservation.admits(worker.name) for reservation in kept)
        )
    units = sa.select(col(StoredUnit.id), col(StoredUnit.item)).where(
        col(StoredUnit.run_id) == store.run.id, col(StoredUnit.stage) == store.run.stage, ~col(StoredUnit.erased)
    )
    return {unit: by_rank[rank] for unit, rank in store.select(units) if rank is not None}


def _check_shares(store: Store) -> None:
    if (most := store.design.settings.workers.max_share) is None:
        return
    hits = store.rows(Hit, Hit.stage == store.run.stage)
    (answered, counted) = _answers(store)
    waiting = Counter(person for hit in hits for person in set(hit.people or ()) - answered[hit.id])
    pages = waiting + Counter(person for hit in hits for person in counted[hit.id])
    for worker in _at_work(store):
        if waiting[worker.id] and pages[worker.id] > round(most * pages.total(), 9):
            raise StudyError(
                f"{worker.name} would do {pages[worker.id] / pages.total():.1%} of the pages, over workers.max_share "
                f"({most:.1%}), so nobody's pages were changed. Name more people, or raise it in study.toml."
            )
