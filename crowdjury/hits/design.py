"""The design: all that a run needs besides its items. It is frozen in the database at the first publish."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from crowdjury.hits.form import Form
from crowdjury.hits.pages.gold import GoldAnswer
from crowdjury.hits.questions.text import Text
from crowdjury.hits.settings import Collect, Pay, Settings, Wording
from crowdjury.hits.wording import Brief, Holds
from crowdjury.language.catalogue import Catalogue, catalogue_of

WRITE, JUDGE = "write", "judge"
_LEAST_FOR_JUDGING, _LEAST_FOR_WRITING = 10, 12  # cents a page, as in Coil and Shwartz (2023)


@dataclass(frozen=True, eq=False)
class Stage:
    """A form, the words around it, its pay and its collection policy.

    Where `system` is set, the texts that answer the form's first question become that system's outputs in the next
    stage. `least_reward` is in cents, and holds for a full page whose reward the user has not set.
    """

    name: str
    form: Form
    brief: Brief
    collect: Collect
    pay: Pay
    least_reward: int
    checks: tuple[GoldAnswer, ...] = ()
    system: str | None = None

    @property
    def holds(self) -> Holds:
        return self.brief.holds

    @property
    def reward_key(self) -> str:
        return "write.reward" if self.name == WRITE else "pay.reward"


@dataclass(frozen=True)
class Design:
    settings: Settings
    test: tuple[GoldAnswer, ...]
    checks: tuple[GoldAnswer, ...]
    page_template: str | None
    write_template: str | None
    practice: tuple[GoldAnswer, ...] = ()
    own_catalogue: str | None = None  # the text of page.catalogue

    @cached_property
    def catalogue(self) -> Catalogue:
        """Translates all that workers read. A faulty .po file, or a language that has none, raises `InputError`."""
        page = self.settings.page
        return catalogue_of(page.language, self.own_catalogue, name=page.catalogue or "")

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The stages that the study goes through, in order."""
        if not self.settings.preset.writing:
            return (self.judging,)
        return (self._writing, self.judging) if self.settings.write.judge else (self._writing,)

    @cached_property
    def judging(self) -> Stage:
        """The stage whose votes are scored, and whose questions the test asks."""
        settings = self.settings
        brief = self._brief(settings.page, self.page_template, briefed=bool(self.test or self.practice))
        brief = replace(brief, holds=settings.page.holds)
        return Stage(JUDGE, settings.form, brief, settings.collect, settings.pay, _LEAST_FOR_JUDGING, self.checks)

    def stage(self, name: str) -> Stage:
        return next(stage for stage in (*self.stages, self.judging) if stage.name == name)

    def after(self, stage: Stage) -> Stage | None:
        names = [each.name for each in self.stages]
        return next(iter(self.stages[names.index(stage.name) + 1 :]), None)

    def to_json(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json"),
            "test": [gold.to_json() for gold in self.test],
            "checks": [gold.to_json() for gold in self.checks],
            "page_template": self.page_template,
            "write_template": self.write_template,
            "practice": [gold.to_json() for gold in self.practice],
            "own_catalogue": self.own_catalogue,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            Settings.model_validate(stored["settings"]),
            tuple(GoldAnswer.from_json(gold, "test") for gold in stored["test"]),
            tuple(GoldAnswer.from_json(gold, "check") for gold in stored["checks"]),
            stored["page_template"],
            stored["write_template"],
            practice=tuple(GoldAnswer.from_json(gold, "practice") for gold in stored.get("practice", ())),
            own_catalogue=stored.get("own_catalogue"),
        )

    @property
    def _writing(self) -> Stage:
        write = self.settings.write
        question = Text(kind="text", about="item", max_length=write.max_length, seconds=write.seconds)
        return Stage(
            WRITE,
            Form((question,)),
            self._brief(write, self.write_template, briefed=False),
            Collect(votes=write.writers),
            self.settings.pay.model_copy(update={"reward": write.reward}),
            _LEAST_FOR_WRITING,
            system=write.system,
        )

    def _brief(self, wording: Wording, template: str | None, *, briefed: bool) -> Brief:
        translated = self.catalogue.wording
        return Brief(
            title=translated(wording.title),
            instructions=translated(wording.instructions),
            question=translated(wording.question),
            examples=tuple(example.translated(self.catalogue) for example in wording.examples),
            consent=translated(self.settings.page.consent),
            briefed=briefed,
            template=template,
            template_name=wording.template,
            catalogue=self.catalogue,
        )
