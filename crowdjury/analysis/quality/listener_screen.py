"""MUSHRA's screening of listeners by their ratings of the hidden reference (ITU-R BS.1534)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdjury.analysis.contributions import Table
from crowdjury.analysis.formatting import figure, number
from crowdjury.analysis.record import ListenerScreen
from crowdjury.analysis.votes import Votes
from crowdjury.wording import counted


def screen_listeners(ratings: pd.DataFrame, screen: ListenerScreen) -> pd.DataFrame:
    """Return each `worker`'s `trials`, how many of those they `missed`, and whether they are `removed`.

    `ratings` has `worker`, `item` and `label` for the hidden reference alone. A repeated trial counts by its mean.
    """
    trials = ratings.astype({"label": float}).groupby(["worker", "item"], sort=False, observed=True)["label"].mean()
    listeners = (trials < screen.least).groupby("worker", sort=False, observed=True).agg(trials="size", missed="sum")
    return listeners.assign(removed=listeners["missed"] / listeners["trials"] > screen.share).reset_index()


@dataclass(frozen=True, eq=False)
class Screening:
    """The outcome of a screen. `listeners` is from `screen_listeners`; `untested` never rated the reference."""

    screen: ListenerScreen
    listeners: pd.DataFrame
    untested: int

    @classmethod
    def of(cls, votes: Votes, screen: ListenerScreen) -> "Screening":
        """Screen the listeners who are not excluded already."""
        votes = votes.where(~votes.excluded)
        is_reference = votes.units.get("system", pd.Series("", votes.units.index)) == screen.reference
        own = votes.where(is_reference.to_numpy()[votes.unit])
        ratings = pd.DataFrame({"worker": votes.workers[own.worker], "item": own.item, "label": own.value})
        listeners = screen_listeners(ratings, screen)
        return cls(screen, listeners, np.count_nonzero(np.bincount(votes.worker)) - len(listeners))

    @property
    def removed(self) -> list[str]:
        return self.listeners.loc[self.listeners["removed"], "worker"].tolist()

    @property
    def ground(self) -> str:
        """Why a listener is removed, to follow "excluded"."""
        return (
            f"for rating the hidden reference under {self.screen.least:g} on more than "
            f"{100 * self.screen.share:g}% of their trials"
        )

    @property
    def sentence(self) -> str:
        if self.listeners.empty:
            return f"No listener could be screened, since none rated the hidden reference ({self.screen.reference})."
        removed, listeners = f"{len(self.removed):,}" if self.removed else "none", len(self.listeners)
        sentence = f"The listener screen of ITU-R BS.1534 removed {removed} of {counted(listeners, 'listener')} "
        sentence += f"{self.ground}."
        if self.untested:
            sentence += f" It could not test {self.untested:,} more, who never rated it."
        return sentence

    @property
    def table(self) -> Table:
        rows = self.listeners.sort_values("missed", ascending=False, kind="stable")
        return Table(
            name="listener_screen",
            rows=rows.sort_values("removed", ascending=False, kind="stable"),
            title="Listener screen",
            columns={
                "Listener": lambda row: row["worker"],
                "Status": lambda row: "removed" if row["removed"] else "counted",
                "Trials": number("trials", 0),
                f"Reference under {self.screen.least:g}": number("missed", 0),
                "%": lambda row: figure(100 * row["missed"] / row["trials"], 1),
            },
            notes=[self.sentence],
            left=2,
            printed=False,
        )
