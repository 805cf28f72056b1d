"""What a study will ask for and cost, before any refill."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from crowdjury.analysis.planning.size import StudySize, extra_readings
from crowdjury.errors import StudyError
from crowdjury.hits.comparisons.designs import with_comparisons
from crowdjury.hits.comparisons.pairs import MANY_SYSTEMS
from crowdjury.hits.content import PlainText
from crowdjury.hits.design import Design, Stage
from crowdjury.hits.items import Output
from crowdjury.hits.pages.layout import Layout
from crowdjury.hits.pages.pay import minutes_allowed, page_reward, page_seconds, rereading_seconds
from crowdjury.hits.pages.practice import count_practice_pages, practice_seconds
from crowdjury.hits.settings import Workers
from crowdjury.hits.study import Study
from crowdjury.hits.units import Subject, Unit
from crowdjury.language.catalogue import untranslated
from crowdjury.money import Money, hourly_wage, pay_for, to_cents
from crowdjury.orchestrator.gold_pages import practice_page, test_documents
from crowdjury.orchestrator.measures import measures_of, policy_of
from crowdjury.orchestrator.mturk.features import NO_FILES, Features
from crowdjury.orchestrator.pay.fees import CAP_MARGIN, amazon_fee
from crowdjury.protocol import EXTENSIONS, FILES, HTML_TESTS, MAX_QUESTION_BYTES, PRACTICE, WORKER_LIMITS
from crowdjury.templates.page import Renderer, html_question
from crowdjury.templates.size import fits, page_bytes
from crowdjury.wording import counted

if TYPE_CHECKING:
    from crowdjury.analysis.planning.forecast import Forecast

OWN_MARKET = Features(frozenset(EXTENSIONS), MAX_QUESTION_BYTES)
_ENOUGH_CHECKS = 20
_WAGE_TOLERANCE = 0.95

_MAKERS = "OpenAI|Anthropic|Google|Meta|Mistral|Alibaba|DeepSeek|xAI"
_INTRODUCTION = re.compile(rf" by (?:{_MAKERS})\b")


@dataclass(frozen=True)
class Round:
    """One stage's full pages, with the most `assignments` and `votes` that it can ask for. Money is in cents."""

    writing: bool
    hits: int
    entries: int  # units of all kinds
    assignments: int
    votes: int  # as `status` and the report count them, without answers to optional and conditional questions
    reward: int  # for the average page
    seconds: float  # expected for the average page
    units: dict[Subject, int]
    rewards: int
    amazon_fees: int
    longest_seconds: float
    votes_per_pass: int  # when one person does every page
    rewards_per_pass: int
    input_rewards_per_pass: int  # for reading each page's input again, where pages pay for their time
    capped_people: int = 0  # the fewest who can do it under `workers.max_share`, if that is set


@dataclass(frozen=True)
class Plan:
    """The most that a study asks for before refills. Thrifty and early-stopping ways spend less."""

    target: str
    items: int
    systems: list[str]
    hits: int
    assignments: int
    votes: int
    people: int  # the fewest who can finish it
    rewards: Money
    fees: Money
    cost: Money
    cap: Money
    currency: str
    hourly_wage: Money  # in the worst-paid stage, at the times that its pages are expected to take
    target_hourly_wage: Money
    rounds: list[Round]
    warnings: list[str]
    forecast: "Forecast | None" = None
    lab: bool = False
    practice_pages: int = 0
    practice_seconds: float = 0
    may_spend_less: bool = False  # its way of collecting stops buying votes that it does not need

    def __str__(self) -> str:
        lines = [self._summary()]
        if self.may_spend_less:
            lines.append(
                "That is if every vote is bought. The study buys only those that it needs, and they may come on more "
                "and smaller HITs."
            )
        if len(self.rounds) > 1:
            lines.append("The judging is priced for written texts of a few words. Longer ones take more time.")
        if self.practice_pages:
            practice = f"{counted(self.practice_pages, 'page')}, about {_duration(self.practice_seconds)}"
            lines.append(f"Practice comes first: {practice}{'' if self.lab else ', with no reward'}.")
        return "\n".join(lines)

    def _summary(self) -> str:
        if self.lab:
            page = self.rounds[-1].seconds
            whole = sum(stage.hits * stage.seconds for stage in self.rounds)
            return (
                f"{counted(self.items, 'item')} on {counted(self.hits, 'page')}. The average page takes "
                f"{_duration(page)}, and all of them take one person {_duration(whole)}."
            )
        fees = f" ({self.rewards} in rewards, {self.fees} in fees and overhead)" if self.fees.cents else ""
        pages = ", then ".join(
            f"{Money(stage.reward, self.currency)} for {_duration(stage.seconds)}" for stage in self.rounds
        )
        counts = [counted(self.items, "item"), counted(self.hits, "HIT"), counted(self.assignments, "assignment")]
        if self.votes:
            counts.append(counted(self.votes, "vote"))
        return (
            f"{', '.join(counts)}; needs at least {counted(self.people, 'person', 'people')}.\n"
            f"Cost: {self.cost}{fees}. With refills and bonuses, never more than the cap of {self.cap}.\n"
            f"Expected pay: {self.hourly_wage} an hour (target {self.target_hourly_wage}). "
            f"The average page pays {pages}."
        )


def first_pages(study: Study, stage: Stage) -> Iterator[Sequence[Unit]]:
    """Return a stage's full pages, without checks, and with placeholders for texts that people have yet to write."""
    layout = Layout(study.design, stage)
    writing = study.design.stages[0]
    writers = range(1, writing.collect.votes + 1) if writing.system else ()
    unwritten = tuple(Output(writing.system or "", n, PlainText(f"(what writer {n} will write)")) for n in writers)
    items = [replace(item, outputs=item.outputs + unwritten) for item in study.items]
    return layout.full_pages(items if stage.system else with_comparisons(items, study.settings))


def estimate(study: Study) -> list[Round]:
    """Size each stage. A form that the way of collecting cannot work with is refused."""
    policy_of(study.design, study.design.judging).check_systems(len(study.systems) + study.settings.preset.writing)
    rounds: list[Round] = []
    for stage in study.design.stages:
        earlier_hits = sum(round_.hits for round_ in rounds)
        rounds.append(round_of(study.design, stage, first_pages(study, stage), first_hit=earlier_hits))
    return rounds


def check_pages(study: Study, features: Features) -> None:
    """Refuse a study whose template fails, or that a market with these features cannot take."""
    _check_extensions(study, features)
    _check_sizes(study, features)


def _check_extensions(study: Study, features: Features) -> None:
    if study.settings.workers.max_share is not None and WORKER_LIMITS not in features.extensions:
        raise StudyError("This market cannot limit a worker's share. Remove workers.max_share, or use crowdjury's own.")
    if study.media_files and FILES not in features.extensions:
        raise StudyError(NO_FILES)
    if study.design.practice and PRACTICE not in features.extensions:
        raise StudyError("This market cannot show practice pages. Remove page.practice, or use crowdjury's own.")


def _check_sizes(study: Study, features: Features) -> None:
    remedy = "Shorten its texts"
    if study.settings.page.holds != "item":
        remedy += ", or split it with page.max_outputs"
    if features.most_bytes < MAX_QUESTION_BYTES:
        remedy += ", or use crowdjury's own market, which takes larger pages"
    for stage in study.design.stages:
        renderer = Renderer(stage.form, stage.brief)
        for number, page in enumerate(first_pages(study, stage)):
            if number == 0 or stage.brief.template:
                renderer.html(page)
            if not fits(renderer, page, features.most_bytes):
                raise StudyError(
                    f"The page for {page[0].item.name[:60]!r} takes {page_bytes(renderer, page):,} bytes, over the "
                    f"limit of {features.most_bytes:,}. {remedy}."
                )
    if study.design.test:
        test, _ = test_documents(study.design, as_page=HTML_TESTS in features.extensions)
        _refuse_if_large("The test", test, features)
    if study.design.practice:
        _refuse_if_large("The practice", html_question(practice_page(study.design)), features)


def _refuse_if_large(name: str, document: str, features: Features) -> None:
    if (size := len(document.encode())) > features.most_bytes:
        raise StudyError(
            f"{name} takes {size:,} bytes, over the limit of {features.most_bytes:,}. Ask fewer questions."
        )


def plan_of(study: Study, target: str, rounds: list[Round], fees: int) -> Plan:
    """Price the `rounds` of a study, with these cents of fees on top of the rewards."""
    settings, stages = study.settings, study.design.stages
    rewards = sum(round_.rewards for round_ in rounds) + _adaptive_rereading(stages[-1], rounds[-1])
    cap = to_cents(settings.pay.cap) if settings.pay.cap is not None else round((rewards + fees) * CAP_MARGIN)

    def money(cents: int) -> Money:
        return Money(cents, settings.live.currency)

    plan = Plan(
        target=target,
        items=len(study.items),
        systems=study.systems,
        hits=sum(round_.hits for round_ in rounds),
        assignments=sum(round_.assignments for round_ in rounds),
        votes=sum(round_.votes for round_ in rounds),
        people=max(sum(stage.collect.votes for stage in stages), *(round_.capped_people for round_ in rounds)),
        rewards=money(rewards),
        fees=money(fees),
        cost=money(rewards + fees),
        cap=money(cap),
        currency=settings.live.currency,
        hourly_wage=money(min(map(_wage, rounds))),
        target_hourly_wage=money(to_cents(settings.pay.hourly_target)),
        rounds=rounds,
        warnings=[],
        lab=settings.is_lab,
        practice_pages=count_practice_pages(study.design),
        practice_seconds=practice_seconds(study.design),
        may_spend_less=settings.collect.way != "fixed" or settings.collect.until != "all",
    )
    return replace(plan, warnings=[*_pay_warnings(study, plan), *_design_warnings(study)])


def size_of(study: Study, plan: Plan) -> StudySize | None:
    """Reduce a study to what its power and its savings depend on. Return None if nothing in it is judged."""
    *earlier, judging = plan.rounds
    if judging.writing:
        return None
    markup = plan.cost.cents / (plan.rewards.cents or 1)
    return StudySize(
        items=len(study.items),
        all_items=len(study.items) + len(study.unseen),
        systems=len(study.systems) + len(earlier),
        units={str(subject): count for subject, count in judging.units.items()},
        votes_per_round=judging.votes_per_pass,
        cents_per_round=markup * judging.rewards_per_pass,
        input_cents_per_round=markup * judging.input_rewards_per_pass,
        units_per_page=judging.entries / judging.hits,
        writing_cents=markup * sum(round_.rewards for round_ in earlier),
        currency=plan.currency,
    )


def round_of(
    design: Design, stage: Stage, pages: Iterable[Sequence[Unit]], full_size: float | None = None, *, first_hit: int
) -> Round:
    """Size and price these pages. Each is a full page, unless one of those has `full_size` units.

    `first_hit` is the number of HITs before them, which decides the checks that each page gets.
    """
    layout = Layout(design, stage)
    units = Counter[Subject]()
    rewards: Counter[int] = Counter()
    times = []
    votes = 0
    rereading = 0.0
    scored = Counter(each.about for each in measures_of(design, stage) if each.required and each.scale != "text")
    for number, page in enumerate(pages, first_hit):
        units.update(unit.subject for unit in page)
        votes += scored["page"] + sum(scored[unit.subject] * unit.times_counted for unit in page)
        rereading += rereading_seconds(page[0].item)
        times.append(page_seconds(stage, layout.with_checks(page, number) if stage.checks else page))
        rewards[page_reward(stage, times[-1], len(page) / (full_size or len(page)))] += 1
    hits = len(times)
    people_per_page = policy_of(design, stage).most_votes(units.total()) / units.total()
    assignments = math.ceil(round(people_per_page * hits, 6))

    most = design.settings.workers.most_pages(assignments)

    def in_all(cents: Iterable[int]) -> int:
        return math.ceil(round(sum(cents) * assignments / hits, 6))

    return Round(
        writing=stage.system is not None,
        hits=hits,
        entries=units.total(),
        assignments=assignments,
        votes=round(votes * people_per_page),
        reward=round(sum(rewards.elements()) / hits),
        seconds=sum(times) / hits,
        units=dict(units),
        rewards=in_all(rewards.elements()),
        amazon_fees=in_all(amazon_fee(reward, assignments // hits) for reward in rewards.elements()),
        longest_seconds=max(times),
        votes_per_pass=votes,
        rewards_per_pass=sum(rewards.elements()),
        input_rewards_per_pass=pay_for(rereading, to_cents(stage.pay.hourly_target)) if stage.pay.reward is None else 0,
        capped_people=math.ceil(assignments / most) if most else 0,
    )


def _adaptive_rereading(stage: Stage, round_: Round) -> int:
    """Return the cents that adaptive collection adds, since its further votes come a few to an input."""
    collect = stage.collect
    if collect.way != "adaptive":
        return 0
    readings = extra_readings(collect.budget - 1, collect.max_votes - 1, round_.entries / round_.hits)
    return round(readings * round_.input_rewards_per_pass)


def _wage(round_: Round) -> int:
    return hourly_wage(round_.rewards / round_.assignments, round_.seconds)


def _pay_warnings(study: Study, plan: Plan) -> Iterator[str]:
    target = plan.target_hourly_wage
    for stage, round_ in zip(study.design.stages, plan.rounds, strict=True):
        if _wage(round_) < target.cents * _WAGE_TOLERANCE:
            wage = Money(_wage(round_), plan.currency)
            fair = Money(pay_for(round_.seconds, target.cents), plan.currency)
            yield (
                f"At {_duration(round_.seconds)} a page, workers earn {wage} an hour, under the target of {target}. "
                f"Raise {stage.reward_key} to {fair.amount}, or remove it so that each page pays for its own time."
            )
        allowed = minutes_allowed(stage, round_.longest_seconds)
        if 60 * allowed < 2 * round_.longest_seconds:
            yield (
                f"The longest page takes about {_duration(round_.longest_seconds)}, and slower workers will not finish "
                f"it in {allowed} minutes. Raise pay.minutes_allowed, or remove it so that it follows the work."
            )
    if plan.cap.cents < plan.cost.cents:
        yield f"The cap of {plan.cap} is below the cost of {plan.cost}."


def _design_warnings(study: Study) -> Iterator[str]:
    settings = study.settings
    systems = len(study.systems)
    all_pairs = "pair" in settings.form.subjects and settings.pairwise.design == "all"
    if all_pairs and systems >= MANY_SYSTEMS and settings.collect.until != "best":
        yield (
            f"All {math.comb(systems, 2):,} pairs are judged on each item. Before the first publish, pairwise.design = "
            f'"sample" cuts that to {systems}.'
        )
    if study.settings.workers.test is None:
        yield "There is no qualification test. A live run needs workers.test: a file of questions, or false."
    checks = len(study.design.checks)
    if 0 < checks < _ENOUGH_CHECKS:
        yield f"With only {counted(checks, 'check')}, a guessing worker may pass. {_ENOUGH_CHECKS} or more catch most."
    in_english = settings.page.language.partition("-")[0] == "en"
    if not in_english and not settings.is_lab and settings.workers.countries == Workers().countries:
        yield (
            f'Workers read "{settings.page.language}", but must live in {", ".join(settings.workers.countries)}. '
            "Set workers.countries."
        )
    if missing := untranslated(study.design.catalogue):
        yield f"{settings.page.catalogue} leaves {len(missing):,} texts in English, such as {missing[0][:60]!r}."
    if empty := sum(not output.content.source for item in study.items for output in item.outputs):
        yield f"Workers will see and judge {counted(empty, 'empty output')}."
    if named := _naming_their_maker(study):
        yield (
            f"{counted(len(named), 'output')} may tell workers which system is which, with words such as "
            f"{named[0]!r}. Outputs are shown as written, so edit them if that matters."
        )


def _naming_their_maker(study: Study) -> list[str]:
    """Return the words by which each reply names a maker of models, as in "an AI assistant created by Anthropic"."""
    found = (_INTRODUCTION.search(output.content.source) for item in study.items for output in item.outputs)
    return [match[0].strip() for match in found if match]


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
