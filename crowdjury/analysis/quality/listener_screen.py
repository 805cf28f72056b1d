"""MUSHRA's screening of listeners by their ratings of the hidden reference (ITU-R BS.1534)."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import pandas as pd

from crowdjury.analysis.contributions import ScorerTable
from crowdjury.analysis.formatting import figure, number
from crowdjury.analysis.record import ListenerScreen
from crowdjury.analysis.votes import Name, number_rows
from crowdjury.wording import counted


def screen_listeners(ratings: pd.DataFrame, screen: ListenerScreen) -> pd.DataFrame:
    """Return each `worker`'s `trials`, how many of those they `missed`, and whether they are `removed`.

    `ratings` has `worker`, `item` and `label` for the hidden reference alone. A repeated trial counts by its mean.
    """
    ratings = ratings.assign(label=pd.to_numeric(ratings["label"].astype(object), errors="coerce"))
    trials = ratings.groupby(["worker", "item"], sort=False, observed=True)["label"].mean()
    listeners = (trials < screen.least).groupby("worker", sort=False, observed=True).agg(trials="size", missed="sum")
    return listeners.assign(removed=listeners["missed"] / listeners["trials"] > screen.share).reset_index()


@dataclass(frozen=True, eq=False)
class Screening:
    """The outcome of a screen. `listeners` is from `screen_listeners`; `untested` never rated the reference."""

    screen: ListenerScreen
    listeners: pd.DataFrame
    untested: int

    @classmethod
    def of(
        cls, screen: ListenerScreen, votes: pd.DataFrame, rejudged: pd.DataFrame | None = None, kept: Sequence[str] = ()
    ) -> "Screening":
        """Screen every listener. Both tables are as in `Record`; the researcher has chosen to keep those in `kept`."""
        is_reference = votes.get("system", pd.Series("", votes.index)).astype(str) == screen.reference
        everyone, ratings = votes["worker"], votes[is_reference]
        if rejudged is not None:
            everyone = pd.concat([everyone, rejudged["worker"]])
            ratings = pd.concat([ratings, rejudged[rejudged["unit"].isin(ratings["unit"])]], ignore_index=True)
        trial, _ = number_rows(ratings, ["test_set", "criterion", "document", "item", "addition"])
        listeners = screen_listeners(ratings.assign(item=trial), screen)
        overruled = listeners["removed"] & listeners["worker"].isin(kept)
        listeners = listeners.assign(removed=listeners["removed"] & ~overruled, overruled=overruled)
        return cls(screen, listeners, everyone.nunique() - len(listeners))

    def applied(self, votes: pd.DataFrame) -> pd.DataFrame:
        """Return the votes with those of the removed listeners marked `excluded`."""
        return votes.assign(excluded=votes["worker"].isin(self.removed) | votes.get("excluded", False))

    @property
    def removed(self) -> list[str]:
        return self.listeners.loc[self.listeners["removed"], "worker"].tolist()

    @property
    def sentence(self) -> str:
        screen = self.screen
        if self.listeners.empty:
            return f"No listener could be screened, since none rated the hidden reference ({screen.reference})."
        removed = f"{len(self.removed):,}" if self.removed else "none"
        sentence = (
            f"The listener screen of ITU-R BS.1534 removed {removed} of {counted(len(self.listeners), 'listener')} "
            f"for rating the hidden reference under {screen.least:g} on more than {100 * screen.share:g}% of their "
            "trials."
        )
        if overruled := self.listeners["overruled"].sum():
            sentence += f" The researchers kept {counted(overruled, 'listener')} who failed it."
        if self.untested:
            sentence += f" It could not test {self.untested:,} more, who never rated the reference."
        return sentence

    @property
    def table(self) -> ScorerTable:
        return ScorerTable(
            name="listener_screen",
            rows=self.listeners.sort_values(["removed", "missed"], ascending=False, kind="stable"),
            title="Listener screen",
            columns={
                "Listener": itemgetter("worker"),
                "Status": _status,
                "Trials": number("trials", 0),
                f"Reference under {self.screen.least:g}": number("missed", 0),
                "%": lambda row: figure(100 * row["missed"] / row["trials"], 1),
            },
            notes=[self.sentence],
            left=2,
            printed=False,
        )


def _status(row: Name) -> str:
    if row["overruled"]:
        return "failed, but kept"
    return "removed" if row["removed"] else "passed"
