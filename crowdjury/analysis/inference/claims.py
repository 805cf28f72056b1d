"""Claims: the population that an interval is for. That is always new items, and perhaps new raters and documents."""

from dataclasses import dataclass
from typing import Protocol, get_args

import numpy as np

from crowdjury.analysis.intervals import Variance, variance
from crowdjury.analysis.record import ClaimSetting
from crowdjury.errors import InputError
from crowdjury.wording import counted, listed

FEW = 10  # fewer raters or documents than this say little about others


class Clustered(Protocol):
    """Votes, each with a code for its item, document and worker."""

    @property
    def item(self) -> np.ndarray: ...
    @property
    def document(self) -> np.ndarray: ...
    @property
    def worker(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Sizes:
    """How much was judged. `documents` is 0 where items are not grouped into documents."""

    votes: int
    items: int
    raters: int
    documents: int = 0


@dataclass(frozen=True)
class Claim:
    """The population that an interval is for: raters and documents are each random effects (new) or fixed ones."""

    new_raters: bool = True
    new_documents: bool = True

    @classmethod
    def choose(cls, setting: ClaimSetting, sizes: Sizes) -> "Claim":
        """Return the claim that `setting` asks for. "new-raters" is the widest: new documents too, however few."""
        if setting not in get_args(ClaimSetting):
            raise InputError(f"There is no claim {setting!r}. Choose one of {', '.join(get_args(ClaimSetting))}.")
        if setting == "new-raters":
            return cls(new_documents=sizes.documents != 1)
        return cls(new_raters=setting == "auto" and sizes.raters >= FEW, new_documents=not 0 < sizes.documents < FEW)

    def beside(self, sizes: Sizes) -> "tuple[str, Claim] | None":
        """Return the claim that is shown beside this one, with its name, or None where the rule leaves no choice."""
        widest = Claim(self.new_raters or sizes.raters > 1, self.new_documents or sizes.documents > 1)
        if widest.new_raters != self.new_raters:
            return "new_raters", widest
        if widest != self:
            return "new_documents", widest
        usual = Claim.choose("auto", sizes)
        if usual.new_raters != self.new_raters and sizes.raters > 1:
            return "these_raters", usual
        return ("these_documents", usual) if usual.new_documents != self.new_documents else None

    def clusters(self, votes: Clustered) -> np.ndarray:
        """Return each vote's document, or its item where the documents are taken as given."""
        return votes.document if self.new_documents else votes.item

    def variance(self, influence: np.ndarray, weight: np.ndarray, votes: Clustered) -> Variance:
        """Return the variance of an estimate on which each of `votes` has this influence and weight."""
        return variance(influence, weight, self.clusters(votes), votes.worker if self.new_raters else None)

    def signature(self, sizes: Sizes) -> str:
        sampled = "document" if self.new_documents and sizes.documents else "item"
        return f"{sampled}+worker" if self.new_raters else sampled

    def given(self, sizes: Sizes) -> str:
        """Name what is taken as given, such as "these 3 raters", or nothing."""
        parts = []
        if not self.new_raters and sizes.raters:
            parts.append(_these(sizes.raters, "rater"))
        if not self.new_documents:
            parts.append(_these(sizes.documents, "document"))
        return listed(parts)

    def population(self, sizes: Sizes) -> str:
        """Say what the intervals hold for, to follow "over"."""
        if self.new_documents and sizes.documents:
            items = f"new documents drawn like these {sizes.documents:,}"
        else:
            items = f"new items drawn like these {sizes.items:,}"
        if not self.new_documents:
            items += f" from {_these(sizes.documents, 'document')}"
        if sizes.raters == 1:
            return f"{items}, judged by this same worker"
        if self.new_raters:
            return f"{items}, judged by new workers drawn like these {sizes.raters:,}"
        return f"{items}, judged by {_these(sizes.raters, 'rater')}"


def _these(count: int, noun: str) -> str:
    return f"this {noun}" if count == 1 else f"these {counted(count, noun)}"
