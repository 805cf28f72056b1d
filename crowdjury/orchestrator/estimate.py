"""What a study will ask for before any refill, and whether its pages fit."""

from collections.abc import Iterator
from dataclasses import dataclass

from crowdjury.hits.entries import Entry, Item, Output, entries_of
from crowdjury.hits.pages import split_evenly
from crowdjury.hits.study import Study
from crowdjury.money import to_cents
from crowdjury.orchestrator.budget import amazon_fee
from crowdjury.orchestrator.rounds import policy_of, renderer_of


@dataclass(frozen=True)
class Round:
    """`assignments` counts full pages, at the most that the way of collecting can ask for."""

    writing: bool
    hits: int
    entries: int
    assignments: int
    reward: int
    seconds: float  # expected for one page

    def fee(self, *, amazon: bool) -> int:
        return self.assignments * amazon_fee(self.reward, self.assignments // self.hits) if amazon else 0


def rounds_of(study: Study) -> list[bool]:
    """Whether each round, in order, is one of writing."""
    settings = study.settings
    return [False] if settings.task != "write" else [True, False] if settings.write.judge else [True]


def first_pages(study: Study, *, writing: bool) -> Iterator[list[Entry]]:
    """Yield a round's pages, without checks. Texts that people have yet to write are stood in for."""
    settings = study.settings
    writers = range(1, settings.write.writers + 1) if settings.task == "write" else ()
    unwritten = tuple(Output(settings.write.system, n, f"(what writer {n} will write)") for n in writers)
    for item in study.items:
        entries = entries_of(
            Item(item.name, item.prompt, item.outputs + unwritten), settings.kind(writing).texts, settings.seed
        )
        yield from map(list, split_evenly(entries, settings.page.max_outputs))


def estimate(study: Study) -> list[Round]:
    """Size each round. Every page is rendered, so one that is too large is refused before anything is published."""
    settings, rounds = study.settings, []
    for writing in rounds_of(study):
        renderer, hits, entries = renderer_of(study.design, writing=writing), 0, 0
        for page in first_pages(study, writing=writing):
            renderer.question(page)
            hits, entries = hits + 1, entries + len(page)
        assignments = -(-policy_of(settings, writing=writing).most_votes(entries) * hits // entries)
        checks = min(len(study.design.checks), settings.quality.checks_per_page)
        answers = (entries / hits + checks) * len(settings.kind(writing).fields(settings))
        seconds = settings.write.seconds if writing else answers * settings.pay.seconds_per_answer
        reward = to_cents(settings.write.reward if writing else settings.pay.reward)
        rounds.append(Round(writing, hits, entries, assignments, reward, seconds))
    return rounds
