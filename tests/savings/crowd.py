"""A study in memory: true labels, workers of known accuracy, and a loop that buys what the policy asks for."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdjury.analysis.record import Record
from crowdjury.orchestrator.policies.decide import Policy, decide
from crowdjury.orchestrator.policies.waves import looks, reason_to_stop

CORRELATION = 0.25


@dataclass(frozen=True)
class World:
    """`answers` holds what each worker would say of each entry, and `turn` the order in which they would come."""

    item: np.ndarray
    system: np.ndarray
    truth: np.ndarray
    answers: np.ndarray
    turn: np.ndarray

    @property
    def credits(self):
        return pd.DataFrame({"entry": np.arange(len(self.item)), "system": self.system})


def truths(rng, rates, items, outputs):
    """Draw each output's item, system and label, so that a system's outputs on one item are alike."""
    size, columns = 1 / CORRELATION - 1, []
    for rate, count in zip(rates, np.broadcast_to(outputs, len(rates)), strict=True):
        columns.append(rng.random((items, count)) < rng.beta(size * rate, size * (1 - rate), (items, 1)))
    systems = [f"s{n}" for n, column in enumerate(columns) for _ in column.T]
    return np.repeat(np.arange(items), len(systems)), np.tile(systems, items), np.hstack(columns).ravel()


def world(seed, rates=(0.956, 0.654), items=110, outputs=5, accuracy=None):
    """Unless their `accuracy` is listed, twelve workers are each right 88 to 99% of the time."""
    rng = np.random.default_rng(seed)
    item, system, truth = truths(rng, rates, items, outputs)
    accuracy = rng.uniform(0.88, 0.99, 12) if accuracy is None else np.array(accuracy)
    answers = truth[:, None] ^ (rng.random((len(item), len(accuracy))) > accuracy)
    return World(item, system, truth, answers.astype(float), rng.random((items, len(accuracy))).argsort(1)[item])


class Buyer:
    """Orders what the policy wants, and lets the workers answer. It fails if nobody is left to answer an order."""

    def __init__(self, policy, world):
        self.policy, self.world, self.credits = policy, world, world.credits
        self.ordered = np.zeros(len(world.item), int)
        self.asked = np.zeros(world.answers.shape, bool)
        self.entry = self.worker = np.zeros(0, int)
        self.barred = frozenset()

    @property
    def votes(self):
        label = self.world.answers[self.entry, self.worker]
        return pd.DataFrame({"entry": self.entry, "worker": self.worker, "label": label})

    @property
    def held(self):
        return np.bincount(self.entry, minlength=len(self.ordered))

    def ask(self):
        entries = pd.DataFrame({"item": self.world.item, "ordered": self.ordered})
        return decide(self.policy, entries, self.credits, self.votes, self.barred)

    def order(self):
        """Return whether the study goes on."""
        self.decision = self.ask()
        self.barred |= self.decision.bar
        self.ordered = np.maximum(self.ordered, self.decision.wanted)
        return not self.decision.stopped and (self.held < self.decision.wanted).any()

    def answer(self, only=True):
        """Deliver one outstanding vote on each entry, or on those marked in `only`."""
        entry = np.flatnonzero((self.held < self.ordered) & only)
        turn = self.world.turn[entry]
        free = ~self.asked[entry[:, None], turn] & ~np.isin(turn, list(self.barred))
        assert free.any(1).all(), "the policy wants a vote that nobody can give"
        worker = turn[np.arange(len(entry)), free.argmax(1)]
        self.asked[entry, worker] = True
        self.entry, self.worker = np.append(self.entry, entry), np.append(self.worker, worker)

    def exclude(self, worker):
        gone = self.worker == worker
        self.ordered[self.entry[gone]] -= 1
        self.entry, self.worker, self.barred = self.entry[~gone], self.worker[~gone], self.barred | {worker}

    def run(self):
        while self.order():
            while (self.held < self.ordered).any():
                self.answer()
        return self

    def record(self, **changes):
        item, policy = self.world.item, self.policy
        outputs = pd.DataFrame({"item": item, "system": self.world.system, "output": range(len(item)), "rank": item})
        votes = self.votes.join(outputs.drop(columns="rank"), on="entry")
        votes["nth"] = votes.groupby("entry").cumcount() + 1
        rules = {key: getattr(policy, key) for key in ("scale", "way", "until", "width", "rating_range")}
        stopped = bool(self.decision.stopped)
        return record(outputs, votes, **rules | {"votes_per_output": policy.votes, "stopped_early": stopped} | changes)


def record(outputs, votes, **fields):
    """Return a `Record` with only what the statistics read."""
    unread = dict.fromkeys(("title", "task", "run", "origin", "seed", "workers", "accounts", "protocol", "started"))
    usual = {"test_set": "test", "scale": "binary", "votes_per_output": 3, "last_answer": None, "finished": True}
    return Record(outputs=outputs, votes=votes, **unread | usual | fields)


def majority_rate(rate, accuracy=0.935):
    """Return the score that three workers of this mean accuracy give, on average, to a system with a true `rate`."""
    right = 3 * accuracy**2 - 2 * accuracy**3
    return rate * right + (1 - rate) * (1 - right)


JUDGES = {
    "good": lambda rng, world: world.truth ^ (rng.random(len(world.truth)) < 0.05),
    "useless": lambda rng, world: rng.random(len(world.truth)),
    # It passes half of the second system's bad outputs and fails a third of the first's good ones, and so swaps them.
    "biased": lambda rng, world: np.where(
        world.system == "s0",
        world.truth & (rng.random(len(world.truth)) > 1 / 3),
        world.truth | (rng.random(len(world.truth)) < 0.5),
    ),
}


def judged(seed, judge, *, sample, items, rates=(0.956, 0.654)):
    """Return the record of a study in which people judge the first `sample` items, and `judge` scores them all."""
    whole = world(seed, rates, items)
    seen = whole.item < sample
    done = Buyer(Policy(), World(*(column[seen] for column in vars(whole).values()))).run()
    score = judge(np.random.default_rng([seed, 1]), whole).astype(float)
    outputs = {"item": whole.item, "system": whole.system, "output": range(len(seen)), "judge_score": score}
    return replace(done.record(), outputs=pd.DataFrame(outputs))


def labelled_outputs(seed, rates=(0.956, 0.654), items=110, outputs=5):
    """Return the same truths as a table for `init`, whose `label` a simulated crowd goes by."""
    item, system, truth = truths(np.random.default_rng(seed), rates, items, outputs)
    texts = [f"text {n}" for n in range(len(item))]
    names = [f"item {n}" for n in item]
    return pd.DataFrame({"item": names, "system": system, "output": texts, "label": np.where(truth, "yes", "no")})


def stop_on(policy, scores):
    """Apply the policy's waves and stopping rule to known item scores. Return the items judged, and if it ended."""
    for items in looks(policy, len(scores)):
        if reason_to_stop(policy, scores[:items]):
            return items, True
    return len(scores), False
