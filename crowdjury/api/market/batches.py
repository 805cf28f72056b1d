"""Batches on a market, as MTurk's requester site had them.

They need pandas, which is imported where it is used so that the other `market` commands start without it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from crowdjury.api.market.operating import Location, opened
from crowdjury.confirmation import Confirm, require_agreement
from crowdjury.money import from_cents, to_cents
from crowdjury.progress import Progress, silent

if TYPE_CHECKING:
    from crowdjury.files.tables import Source
    from crowdjury.market.batch.results import BatchResults

_DAY = 86_400


def batch(
    template: Location,
    inputs: "Source | None" = None,
    *,
    db: Location,
    reward: str,
    title: str | None = None,
    description: str | None = None,
    keywords: str = "",
    assignments: int = 1,
    minutes: int = 60,
    days: int = 7,
    approve_after_days: int = 3,
    countries: Sequence[str] = (),
    min_approval: int | None = None,
    min_approved_hits: int | None = None,
    qualifications: Sequence[str] = (),
    html: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    reopen: bool = False,
    requester: str | None = None,
    encoding: str | None = None,
    confirm: Confirm = False,
    progress: Progress = silent,
) -> tuple[int, int]:
    """Publish a HIT for each row of `inputs` that has none, and reopen cancelled ones. Real money needs `confirm`.

    `html` and `text` name the columns whose values are markup and those that are not, or "all". Each of
    `qualifications` is "ID=LOWEST_SCORE". Return the batch's number and how many HITs were opened.
    """
    from crowdjury.files.tables import read_table
    from crowdjury.files.text import read_text
    from crowdjury.market.batch import audience, publishing
    from crowdjury.market.batch.inputs import prepare

    table = None if inputs is None else read_table(inputs, strip=False, encoding=encoding)
    html, text = ([names] if isinstance(names, str) else names for names in (html, text))
    page, rows = prepare(read_text(template, encoding), str(template), table, html=html, text=text)
    title = title or Path(template).stem
    terms = {
        "Title": title,
        "Description": description or title,
        "Keywords": keywords,
        "Reward": from_cents(to_cents(reward)),
        "MaxAssignments": assignments,
        "AssignmentDurationInSeconds": minutes * 60,
        "LifetimeInSeconds": days * _DAY,
        "AutoApprovalDelayInSeconds": approve_after_days * _DAY,
    }
    with opened(db=db) as market:
        with market.transaction(write=False) as tx:
            requirements = audience.requirements(tx, qualifications, countries, min_approval, min_approved_hits)
        return publishing.publish(
            market,
            page,
            rows,
            terms | {"QualificationRequirements": [requirement.shown() for requirement in requirements]},
            requester=requester,
            reopen=reopen,
            confirm=lambda quote: require_agreement(confirm, quote),
            progress=progress,
        )


def batch_results(
    number: int | None = None, *, db: Location, wait: bool = False, progress: Progress = silent
) -> "BatchResults":
    """Return a batch's results (by default the latest batch's) so far, or with `wait` once no more can come."""
    from crowdjury.market.batch import results

    with opened(db=db) as market:
        if wait:
            results.wait(market, number, progress)
        return results.read(market, number)


def write_results(
    number: int | None, out: Location | None, *, db: Location, wait: bool = False, progress: Progress = silent
) -> tuple["BatchResults", Path]:
    """Write `batch_results` to `out`, or under the name that MTurk gave the file. Marks made in that file are kept."""
    from crowdjury.market.batch import results

    found = batch_results(number, db=db, wait=wait, progress=progress)
    return found, results.write(found, Path(out) if out else None)


def review_batch(marked: "Source", *, db: Location, encoding: str | None = None) -> dict[str, int]:
    """Approve and reject as a results file is marked, and return how many of each were changed."""
    from crowdjury.market.batch import results

    table = results.read_marks(marked, encoding)
    with opened(db=db) as market:
        return results.review(market, table)


def cancel_batch(number: int, *, db: Location) -> int:
    from crowdjury.market.batch import publishing

    with opened(db=db) as market:
        return publishing.cancel(market, number)
