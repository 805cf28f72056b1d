"""Sets of categories: each option is voted on as a yes-or-no question of its own."""

import json
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd

from crowdjury.analysis import verdicts
from crowdjury.analysis.inference.claims import Claim
from crowdjury.analysis.inference.quantities import Family
from crowdjury.analysis.quality import workers
from crowdjury.analysis.scorers.base import Rules
from crowdjury.analysis.scorers.binary import BinaryScorer
from crowdjury.analysis.scorers.categorical import options
from crowdjury.analysis.scorers.percent import PercentScorer
from crowdjury.analysis.votes import Name, Votes
from crowdjury.errors import InputError


class _OptionScorer(BinaryScorer):
    """Scores one option as yes or no."""

    per_label = True


class MultipleScorer(PercentScorer):
    """Scores sets of ticked options, with a yes-or-no scorer for each option."""

    scale = "multiple"
    allowed = 'a JSON array of options, such as ["a", "b"]'
    per_label = True
    adjudicable = True

    @classmethod
    def read_labels(cls, found: pd.Index, rules: Rules) -> tuple[np.ndarray, pd.Index]:
        """Write each set in one way, whatever the order in which its options were given."""
        sets = [_parsed(label) for label in found]
        order = options(rules.question, (option for chosen in sets for option in chosen or ()))
        written = [None if chosen is None else _written([o for o in order if o in chosen]) for chosen in sets]
        return pd.factorize(pd.Index(written, dtype=object))

    @classmethod
    def check(cls, rules: Rules) -> None:
        if rules.tie_label is not None:
            raise InputError("Sets of categories take no tie label, since each option is decided alone. Leave it out.")

    @classmethod
    def takes_method(cls) -> bool:
        return True

    @cached_property
    def status(self) -> np.ndarray:
        """A unit is decided once each of its options is."""
        status = np.where(self.votes.per_unit() > 0, verdicts.DECIDED, verdicts.UNJUDGED)
        for scorer in self._options.values():
            status = np.maximum(status, scorer.status)
        return status

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A unit's verdict is the set of options that won their votes, once all are decided."""
        cast, status = self.votes.per_unit(), self.status
        chosen = np.zeros((len(cast), len(self._options)), bool)
        for column, scorer in enumerate(self._options.values()):
            chosen[:, column] = scorer.decided.label == 1
        sets, which = np.unique(chosen, axis=0, return_inverse=True)
        written = pd.array([_written(list(compress(self._options, won))) for won in sets], "str")
        known = status == verdicts.DECIDED
        known[list(self.rules.adjudications)] = True
        label = written.take(np.where(known, which.ravel(), -1), allow_fill=True)
        return self.votes.units.assign(label=label, status=verdicts.status_column(status), votes=cast)

    def families(self) -> Iterator[Family]:
        for option, scorer in self._options.items():
            for family in scorer.families():
                yield replace(family, name=family.name | {"label": option})

    def agreement(self, votes: Votes, claim: Claim) -> Iterator[Name]:
        for option, scorer in self._options.items():
            for row in scorer.agreement(self._on(option, votes), claim):
                yield row | {"label": option}

    def worker_columns(self, cast: Votes, usable: Votes) -> Mapping[str, np.ndarray]:
        return {"agreement": workers.percent_alike(usable)}

    @property
    def verdict_notes(self) -> list[str]:
        return [f"Each label is voted on by itself; n counts the {self.noun}s on which it was decided."]

    def score_notes(self, rows: pd.DataFrame) -> list[str]:
        note = "An answer can have several labels or none, so the percentages need not add up to 100."
        return [*super().score_notes(rows), note]

    def notes(self, systems: pd.DataFrame) -> list[str]:
        return list(dict.fromkeys(note for scorer in self._options.values() for note in scorer.notes(systems)))

    def label_text(self, label: object) -> str:
        return " + ".join(map(str, json.loads(str(label)))) or "none"

    @property
    def task_phrase(self) -> str:
        return f"with any number of {len(self._options):,} labels"

    @property
    def verdict_sentence(self) -> str:
        rule = "a Bayesian model of each worker's errors" if self.rules.method == "model" else "majority"
        return f"Each label was decided for each {self.noun} separately, by {rule}."

    @property
    def answer_form(self) -> str:
        return "Check-boxes"

    @property
    def elicitation(self) -> str:
        return "Classification"

    @cached_property
    def _sets(self) -> list[list[Hashable]]:
        return [json.loads(label) for label in self.votes.labels]

    @cached_property
    def _options(self) -> dict[Hashable, _OptionScorer]:
        offered = options(self.question, (option for chosen in self._sets for option in chosen))
        return {option: _OptionScorer(self._on(option, self.votes), self._rules_on(option)) for option in offered}

    def _rules_on(self, option: Hashable) -> Rules:
        """Return the rules with each adjudication as yes or no on one option."""
        settled = {unit: int(option in json.loads(str(label))) for unit, label in self.rules.adjudications.items()}
        return replace(self.rules, adjudications=settled)

    def _on(self, option: Hashable, votes: Votes) -> Votes:
        """Return the votes as yes or no on one option."""
        has_it = np.array([option in chosen for chosen in self._sets], int)
        return replace(votes, label=has_it[votes.label], labels=pd.Index([0, 1]))


def _parsed(label: object) -> set[Hashable] | None:
    try:
        chosen = json.loads(str(label))
    except (ValueError, RecursionError):
        return None
    return set(chosen) if isinstance(chosen, list) and all(isinstance(o, str | int) for o in chosen) else None


def _written(chosen: list[Hashable]) -> str:
    return json.dumps(chosen, ensure_ascii=False)
