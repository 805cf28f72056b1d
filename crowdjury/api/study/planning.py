"""Looking at a study before spending anything: its cost, its pay and its pages."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from crowdjury.api.study.collection.recruiting import uses_prolific
from crowdjury.api.study.judges import check_judge_file
from crowdjury.errors import InputError
from crowdjury.files.tables import Source
from crowdjury.hits import study_file
from crowdjury.hits.study import Study, load_study
from crowdjury.orchestrator.growth.adding import Growth, Quote, quote_growth
from crowdjury.orchestrator.measures import policy_of
from crowdjury.orchestrator.mturk.features import Features
from crowdjury.orchestrator.plan import OWN_MARKET, Plan, Round, check_pages, estimate, plan_of, size_of
from crowdjury.orchestrator.preview import write_preview
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target, target_of


def plan(
    folder: str | PathLike[str],
    *,
    endpoint: str | None = None,
    difference: float | None = None,
    width: float | None = None,
    score: float | None = None,
    workers: int = 30,
    pilot: Source | None = None,
    judges: Sequence[Source] = (),
    question: str | None = None,
) -> Plan:
    """Return the cost with fees, the expected wage and the power of the live run, or of one at `endpoint`.

    `difference` and `width` ask how large a study it takes, for the form's `question`. The answers rest on `pilot` (a
    study's folder or a table of votes), or else on assumptions, of which `score` is the best system's. The saving
    from automatic judges is measured on the pilot's own, and on those in the files `judges`.
    """
    from crowdjury.api.forecast import forecast  # the analysis is slow to import, and publishing needs none of it
    from crowdjury.api.study.results import record

    if judges and pilot is None:
        raise InputError("The judges' saving is measured on people's votes. Name those with --pilot.")
    study = load_study(Path(folder))
    planned = priced(study, target_of(study.settings, live=endpoint != "amazon-sandbox", endpoint=endpoint))
    if planned.lab or (size := size_of(study, planned)) is None:
        return planned
    is_study = isinstance(pilot, str | PathLike) and (Path(pilot) / study_file.NAME).is_file()
    ahead = forecast(
        size,
        policy_of(study.design, study.design.judging),
        difference=difference,
        width=width,
        score=score,
        workers=workers,
        pilot=record(str(pilot), judges=judges) if is_study else pilot,
        judges=judges,
        question=question,
    )
    return replace(planned, forecast=ahead)


def priced(study: Study, target: Target) -> Plan:
    """Check the study's pages, and price it on `target`. Another's market is asked for its limits only at launch."""
    rounds = estimate(study)
    check_judge_file(study)
    check_pages(study, Features() if target.amazon else OWN_MARKET)
    return plan_of(study, target.name, rounds, _fees(study, target, rounds))


def priced_growth(store: Store, study: Study, growth: Growth) -> Quote:
    return quote_growth(store, study, growth, _fees(study, Target.of(store.run), [growth.round]) if growth.round else 0)


def _fees(study: Study, target: Target, rounds: Sequence[Round]) -> int:
    if uses_prolific(study.settings, target):
        from crowdjury.api.study.collection.prolific import estimated_cost

        return estimated_cost(study, rounds) - sum(round_.rewards for round_ in rounds)
    return sum(round_.amazon_fees for round_ in rounds) if target.amazon else 0


def preview(folder: str | PathLike[str], *, pages: int = 5) -> list[Path]:
    """Write the first `pages` pages of each stage, and the test, into `preview/`. Return them, their index first."""
    return write_preview(load_study(Path(folder)), pages)
