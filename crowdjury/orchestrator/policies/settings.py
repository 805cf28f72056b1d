"""Collection policies: their settings, the checks of those against a form, and the decision that they return."""

from collections.abc import Set
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import numpy as np

from crowdjury.analysis.record import ClaimSetting, Measure
from crowdjury.errors import StudyError
from crowdjury.hits.settings import Collect
from crowdjury.hits.wording import Holds

StoppingRule = Literal["group-sequential", "betting"]
_BY_VERDICT = ("binary", "categorical")


@dataclass(frozen=True)
class Policy:
    """A way to collect votes on a form. Settings that cannot work with the form raise `StudyError`.

    `stopping_rule` is "betting" for a run that release 0.1.0 began, which keeps the rule that it started under.
    `claim` is that of the study's report, as in `Record`. Unless `holds` is "outputs", votes are bought by the page.
    """

    collect: Collect
    questions: tuple[Measure, ...]
    stopping_rule: StoppingRule = "group-sequential"
    claim: ClaimSetting = "auto"
    holds: Holds = "outputs"

    def __post_init__(self) -> None:
        if self.collect.way != "fixed":
            self._check_way()
        if self.collect.until != "all":
            self._check_until()

    @property
    def scored(self) -> list[Measure]:
        """The questions about units that get a score. Comments do not."""
        return [question for question in self.questions if question.scale != "text" and question.about != "page"]

    @property
    def settling(self) -> list[Measure]:
        """The required questions with a verdict, which may be plain before every vote is in."""
        return [question for question in self.scored if question.required and question.scale in _BY_VERDICT]

    @property
    def averaged(self) -> list[Measure]:
        """The required questions whose score every vote moves."""
        return [question for question in self.scored if question.required and question.scale not in _BY_VERDICT]

    @property
    def cut_short(self) -> Set[str]:
        """What the units are about whose votes thrifty voting can cut short."""
        return {question.about for question in self.settling} - {question.about for question in self.averaged}

    def allows(self, *, way: str = "fixed", until: str = "all") -> bool:
        """Say whether the form could be collected in this way."""
        try:
            replace(self, collect=self.collect.model_copy(update={"way": way, "until": until, "margin": None}))
        except StudyError:
            return False
        return True

    def most_votes(self, units: int) -> int:
        """Return the most valid votes that a study of this many units can be asked to buy."""
        if self.collect.way == "adaptive":
            return int(round(self.collect.budget * units, 6))
        return self.collect.votes * units

    def check_systems(self, systems: int) -> None:
        """Refuse a goal that makes no sense for this many systems."""
        until = self.collect.until
        if until in ("decided", "best") and systems < 2:
            raise StudyError(f'[collect] until = "{until}" ranks systems, and there is only one. Use until = "width".')
        if until == "best" and self.collect.top >= systems:
            raise StudyError(
                f"[collect] top is {self.collect.top}, and there are {systems} systems. Ask for fewer places."
            )

    def _check_way(self) -> None:
        way = self.collect.way
        if way == "adaptive" and self.holds != "outputs":
            raise StudyError(
                f'[collect] way = "adaptive" buys votes on single outputs, and with page.holds = "{self.holds}" a page '
                'is bought whole. Set way = "fixed" or "thrifty".'
            )
        if not self.settling and not self.averaged:
            raise StudyError(
                f'[collect] way = "{way}" needs a required yes-or-no or single-category question, and this form '
                'has none. Set way = "fixed".'
            )
        if self.averaged and (way == "adaptive" or not self.cut_short):
            raise StudyError(
                f'[collect] way = "{way}" cuts votes short once a yes-or-no or single-category verdict is plain, '
                f'but every vote moves the score of {_named(self.averaged[0])}. Set way = "fixed".'
            )

    def _check_until(self) -> None:
        # These import SciPy, which is slow, and which a study that never stops early does without.
        from crowdjury.analysis.inference.sequential import deciding_questions
        from crowdjury.analysis.scorers import scorer_for

        until, margin = self.collect.until, self.collect.margin
        if self.stopping_rule == "betting" and until == "best":
            raise StudyError('[collect] until = "best" is not open to a run that began under an earlier release.')
        if until == "best" and self.holds == "item":
            raise StudyError(
                '[collect] until = "best" takes systems off the pages, and with page.holds = "item" every page shows '
                'them all. Set until = "decided".'
            )
        if not (deciding := deciding_questions(self.questions, until)):
            subject = "" if until == "width" else " that compares systems"
            raise StudyError(
                f'[collect] until = "{until}" needs a scored question{subject}, with decides = true, and this form '
                'has none. Set until = "all".'
            )
        for question in deciding:
            scorer = scorer_for(question.scale)
            if until == "best" and scorer.per_label:
                raise StudyError(
                    f'[collect] until = "best" needs a score that ranks the systems, and {_named(question)} has one '
                    "for each option. Set decides = false on that question."
                )
            bottom, top = scorer.bounds(question) or (-inf, inf)
            if margin and margin >= (limit := (top - bottom) / (2 if scorer.pairwise else 1)):
                raise StudyError(
                    f"[collect] margin is {margin:g}, and no two systems can differ by more than {limit:g} on "
                    f"{_named(question)}. Give it in the units of that score."
                )


@dataclass(frozen=True, eq=False)
class Decision:
    """A policy's answer. The study is done when no unit has fewer valid votes than `wanted`, or it is `stopped`."""

    wanted: np.ndarray  # the valid votes that each unit should have for now
    bar: frozenset[int] = frozenset()  # further workers to give no more work; their votes stay
    stopped: str | None = None  # why the study may end early


def _named(question: Measure) -> str:
    return f"the {question.scale} question {question.name!r}" if question.name else f"a {question.scale} question"
