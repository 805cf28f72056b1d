"""Run a collection policy on votes that exist already, recorded or simulated, showing it only those that it buys."""

import math
from datetime import UTC, datetime
from typing import Self

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Record
from crowdjury.orchestrator.policies.buying import Decision, Policy, decide
from crowdjury.orchestrator.policies.guessing import guessers

_SYSTEMS = ("system", "system_a", "system_b")


class Replay:
    """A study in memory.

    `queue` has every vote that could be bought, each unit's in the order that its workers would come: `item` (its
    place in the publishing order), `unit` and `worker` (each from 0), `label`, the systems as in `Record.votes`, and
    `criterion` where the form has several questions. That a unit's queue is empty is learned only by ordering from it.
    """

    def __init__(self, policy: Policy, queue: pd.DataFrame) -> None:
        self.policy = policy
        self.queue = queue.reset_index(drop=True)
        unit = queue["unit"].to_numpy(int)
        worker = queue["worker"].to_numpy(int)
        self._assignment, keys = pd.factorize(unit * (worker.max() + 1) + worker)
        self._unit, self._worker = np.divmod(keys, worker.max() + 1)
        self._arrival = np.zeros(len(keys), int)  # of each assignment, from 1; 0 until it is bought

        firsts = self.queue.drop_duplicates("unit").sort_values("unit")
        self.item = firsts["item"].to_numpy(int)
        about = {question.name: question.about for question in policy.questions}
        self._about = firsts["criterion"].map(about).to_numpy() if len(about) > 1 else policy.questions[0].about
        self.credits = firsts.filter(["unit", *_SYSTEMS]).dropna(thresh=2)
        self.ordered, self.full = np.zeros(len(firsts), int), np.zeros(len(firsts), bool)
        self.barred: frozenset[int] = frozenset()
        self.excluded: dict[int, str] = {}
        self.decision = Decision(self.ordered)

    @property
    def paid(self) -> int:
        """The assignments bought so far, those of excluded workers included."""
        return int(np.count_nonzero(self._arrival))

    @property
    def held(self) -> np.ndarray:
        return np.bincount(self._unit[self._valid], minlength=len(self.item))

    @property
    def votes(self) -> pd.DataFrame:
        """The rows of the queue that were bought and count, in order of arrival."""
        rows = np.flatnonzero(self._valid[self._assignment])
        return self.queue.iloc[rows[np.argsort(self._arrival[self._assignment[rows]], kind="stable")]]

    def ask(self) -> Decision:
        units = {"item": self.item, "about": self._about, "held": self.held, "ordered": self.ordered, "full": self.full}
        return decide(self.policy, pd.DataFrame(units), self.credits, self.votes, self.barred)

    def order(self) -> bool:
        """Order what the policy wants, and return whether the study goes on."""
        self.decision = self.ask()
        self.barred |= self.decision.bar
        self.ordered = np.where(self.full, self.ordered, np.maximum(self.ordered, self.decision.wanted))
        return not self.decision.stopped and bool((self.held < self.ordered).any())

    def answer(self, only: np.ndarray | bool = True, most: int | None = None) -> None:
        """Deliver the outstanding votes on the units marked in `only`, or at `most` so many on each."""
        short = np.where(only, self.ordered - self.held, 0).clip(0, most)
        free = (self._arrival == 0) & (short[self._unit] > 0) & ~np.isin(self._worker, list(self.barred))
        waiting = np.flatnonzero(free)
        place = pd.Series(waiting).groupby(self._unit[waiting]).cumcount().to_numpy()
        bought = waiting[place < short[self._unit[waiting]]]
        self._arrival[bought] = self.paid + 1 + np.arange(len(bought))
        self.full |= np.bincount(self._unit[bought], minlength=len(short)) < short
        self.ordered = np.where(self.full, self.held, self.ordered)

    def exclude(self, reasons: dict[int, str]) -> None:
        """Stop counting these workers' votes, so that the policy has them replaced."""
        before = self.held
        self.excluded = self.excluded | reasons
        self.barred = self.barred | set(reasons)
        self.ordered = self.ordered - (before - self.held)

    def run(self, *, polls: int = 0) -> Self:
        """Finish the study. With `polls`, look for guessers about that often in each pass through the items."""
        step = math.ceil((self.item.max() + 1) / max(polls, 1))
        while self.order():
            waiting = np.unique(self.item[self.held < self.ordered])
            self.answer(np.isin(self.item, waiting[:step]))
            if polls:
                self.exclude(guessers(self.policy, self.votes, self.credits, found=len(self.excluded)))
        return self

    def record(self) -> Record:
        """Return the study as the statistics read it. It has no accounts, protocol or table of workers."""
        collect, votes = self.policy.collect, self.votes
        nth = votes.groupby(list(votes.filter(["unit", "criterion"]))).cumcount() + 1
        sides = [
            self.queue.filter(["item", name, name.replace("system", "output")]).rename(
                columns=lambda c: c.split("_")[0]
            )
            for name in _SYSTEMS
            if name in self.queue
        ]
        outputs = pd.concat(side.drop_duplicates() for side in sides).dropna().drop_duplicates(ignore_index=True)
        return Record(
            title="Replay",
            test_set="test",
            task="replay",
            questions=self.policy.questions,
            run="simulated",
            origin="simulated",
            seed=0,
            votes_per_output=collect.votes,
            outputs=outputs.assign(rank=outputs["item"]),
            votes=votes.assign(nth=nth),
            workers=pd.DataFrame(),
            accounts=None,  # type: ignore[arg-type]
            protocol=None,  # type: ignore[arg-type]
            started=datetime.fromtimestamp(0, UTC),
            last_answer=None,
            finished=bool((self.full | (self.held >= self.decision.wanted)).all()),
            way=collect.way,
            until=collect.until,
            width=collect.width,
            wave=collect.wave,
            margin=collect.margin or 0.0,
            top=collect.top,
            stopping_rule=self.policy.stopping_rule,
            claim=self.policy.claim,
            stopped_early=bool(self.decision.stopped),
        )

    @property
    def _valid(self) -> np.ndarray:
        return (self._arrival > 0) & ~np.isin(self._worker, list(self.excluded))
