"""The two rounds of a write study: what was written becomes a system to judge."""

from collections import defaultdict

from crowdjury.hits.design import Design
from crowdjury.hits.entries import Item, Output
from crowdjury.hits.settings import Settings
from crowdjury.orchestrator.items import store_items, stored_items
from crowdjury.orchestrator.policies.decide import Policy
from crowdjury.orchestrator.store import Store
from crowdjury.orchestrator.tally import tally
from crowdjury.templates.render import Renderer


def policy_of(settings: Settings, *, writing: bool = False) -> Policy:
    if writing:
        return Policy(votes=settings.write.writers, scale="text")
    keys = settings.collect.model_dump(include=set(Policy.__dataclass_fields__))
    scale = settings.kind().scale
    return Policy(**keys, scale=scale, rating_range=rating_range(settings))


def rating_range(settings: Settings) -> tuple[float, float] | None:
    if settings.kind().scale != "rating":
        return None
    options = settings.kind().fields(settings)[0].options
    return options[0].number, options[-1].number


def renderer_of(design: Design, *, writing: bool) -> Renderer:
    template = design.write_template if writing else design.page_template
    return Renderer(design.settings, writing=writing, template=template)


def written(store: Store) -> dict[int, list[tuple[int, str]]]:
    """Return the writing round's valid answers as (worker, text), by the item's rank."""
    counted = tally(store, writing=True)
    texts = defaultdict(list)
    for vote, rank, worker in counted.votes.loc[counted.votes["nth"] > 0, ["entry", "worker"]].itertuples():
        texts[rank].append((worker, counted.texts[vote]))
    return texts


def begin_judging(store: Store) -> None:
    """Add the written texts to each item's outputs, and open the judging round."""
    system, texts = store.design.settings.write.system, written(store)
    items, authors = [], {}
    for item in stored_items(store, writing=True):
        theirs = (Output(system, number, text) for number, (_, text) in enumerate(texts[item.rank], 1))
        items.append(Item(item.name, item.prompt, (*(Output(*output) for output in item.outputs), *theirs)))
        authors[item.name] = [worker for worker, _ in texts[item.rank]]
    with store.transaction():
        store_items(store, items, writing=False, authors=authors)
        store.change_run(writing=False)
