"""What a run does about its recruiter. Prolific's code is slow to import, so only a study that uses it loads it."""

from typing import TYPE_CHECKING

from crowdjury.errors import StudyError
from crowdjury.hits.settings import Settings
from crowdjury.orchestrator.pay.budget import Recruitment
from crowdjury.orchestrator.pay.paying import reconcile
from crowdjury.orchestrator.store.run import Store
from crowdjury.orchestrator.targets import Target
from crowdjury.progress import Tell

if TYPE_CHECKING:
    from crowdjury.api.study.collection.connection import Connection


def uses_prolific(settings: Settings, target: Target) -> bool:
    return settings.live.recruiter == "prolific" and target.origin != "sandbox" and not target.endpoint


def books_of(store: Store) -> Recruitment | None:
    """Return the recruiter's books as they stand now, for a run that has one."""
    if not uses_prolific(store.design.settings, Target.of(store.run)):
        return None
    from crowdjury.api.study.collection import prolific

    return prolific.books_in(store.database.market_folder(store.run.target))


class Recruiter:
    """A run's recruiter, told of each step. Without one, nothing is done. The user hears each message once."""

    def __init__(self, store: Store, connection: "Connection", tell: Tell) -> None:
        self._store = store
        self._requester = connection.requester
        self._market = connection.market if uses_prolific(store.design.settings, Target.of(store.run)) else None
        self._tell = tell
        self._told = ""

    def watch(self) -> None:
        """Say what holds recruiting up. Out of funds with nobody at work, the run pauses."""
        if self._market is None:
            return
        from crowdjury.api.recruitment import watch_recruiting

        holdup = watch_recruiting(self._market)
        if holdup is None:
            return
        if holdup.out_of_funds:
            self._store.run.state, self._store.run.note = "paused", holdup.message
            self._store.save_run()
            self.stop()
            raise StudyError(f"The study is paused, and nothing is lost. {holdup.message}")
        self._say(holdup.message)

    def settle(self) -> bool:
        """Return whether people are still being paid. Once they are not, end a finished study on Prolific."""
        if self._market is None:
            return False
        from crowdjury.api.recruitment import settle_recruiting

        run = self._store.run
        result = settle_recruiting(self._market, finished=run.state == "done", simulated=run.origin == "simulated")
        reconcile(self._store, self._requester)  # settling may have moved money since the poll
        if result.out_of_funds:
            raise StudyError(" ".join(result.messages))
        self._say("\n".join(result.messages))
        return result.waiting

    def stop(self) -> None:
        if self._market is not None:
            from crowdjury.api.recruitment import stop_recruiting

            stop_recruiting(self._market)

    def _say(self, message: str) -> None:
        if message and message != self._told:
            self._told = message
            self._tell(message)
