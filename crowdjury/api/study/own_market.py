"""Checking a run against the market in its folder, without serving that market."""

from crowdjury.market import embedded
from crowdjury.orchestrator.mturk import pairing
from crowdjury.orchestrator.store.run import Store


def check_own_market(store: Store) -> None:
    """Refuse an embedded market that is missing or out of step, before it is started or made anew."""
    if store.run.own_account:
        folder = store.database.market_folder(store.run.target)
        if lost := embedded.lost_work(folder):
            raise pairing.OutOfStepError(lost)
        pairing.check_description(store, lambda type_id: embedded.qualification_description(folder, type_id))
