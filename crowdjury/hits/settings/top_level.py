"""The study file as a whole: its tables, their defaults by preset, and the checks across tables."""

from operator import attrgetter
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from crowdjury.hits.form import Form, question_of, with_subjects
from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.presets.tables import BestWorstTask, CategoryTask, Likert, Pairwise, RankTask
from crowdjury.hits.presets.tasks import LAB, OWN_FORM_PAGE, PRESETS, Preset
from crowdjury.hits.presets.translation import EsaTask, MqmTask
from crowdjury.hits.questions import Question
from crowdjury.hits.settings.run_tables import Collect, Lab, Live, Pay, Prolific, Quality, Simulate, Storage, Workers
from crowdjury.hits.settings.task_tables import Add, Inputs, PageTable, ReportTable, Write
from crowdjury.wording import did_you_mean


class Settings(TomlTable):
    title: str = key("Human evaluation", "Heads the report. Workers never see it.")
    task: str = key("accept", f"The preset: {', '.join(PRESETS)}. [[questions]] replaces its form with your own.")
    test_set: str = key("test", "This study's column in Table 4.")
    seed: int = key(0, "Seeds the sampling and every shuffle.")
    inputs: Inputs
    lab: Lab
    pay: Pay
    workers: Workers
    quality: Quality
    collect: Collect
    likert: Likert
    pairwise: Pairwise
    category: CategoryTask
    rank: RankTask
    best_worst: BestWorstTask
    esa: EsaTask
    mqm: MqmTask
    write: Write
    page: PageTable
    add: Add
    report: ReportTable
    live: Live
    prolific: Prolific
    simulate: Simulate
    storage: Storage
    questions: list[Annotated[SerializeAsAny[Question], BeforeValidator(question_of)]] = Field(max_length=100)

    @classmethod
    def table_names(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if field.is_required() and name != "questions"]

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        task = given.get("task", "accept")
        if not isinstance(task, str) or task not in PRESETS:
            raise ValueError(f"task must be one of {', '.join(PRESETS)}, not {task!r}.{did_you_mean(task, PRESETS)}")
        filled, defaults = dict(given), PRESETS[task].defaults
        is_lab = isinstance(live := given.get("live"), dict) and live.get("recruiter") == "lab"
        lab = LAB if is_lab else {}
        for name in cls.table_names():
            if isinstance(table := given.get(name, {}), dict):
                filled[name] = {**defaults.get(name, {}), **lab.get(name, {}), **table}
        questions = given.get("questions", [])
        filled["questions"] = with_subjects(questions) if isinstance(questions, list) else questions
        if questions and isinstance(page := filled["page"], dict):
            page.update({name: text for name, text in OWN_FORM_PAGE.items() if page[name] == defaults["page"][name]})
        return filled

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        needs_outputs = not self.preset.writing and self.form.subjects != {"item"}
        if needs_outputs and not self.inputs.outputs:
            raise ValueError("inputs.outputs must name the file of outputs.")
        if not (self.inputs.items or self.inputs.outputs):
            raise ValueError("inputs.items must name the file of items.")
        if self.collect.judge_scores and self.preset.writing:
            raise ValueError("collect.judge_scores cannot score texts that people have yet to write. Remove it.")
        if "pair" not in self.form.subjects and (self.pairwise.baseline or self.pairwise.budget):
            raise ValueError("[pairwise] has no effect unless the form has a choice between two outputs. Remove it.")
        if self.page.holds == "document" and self.form.subjects != {"output"}:
            raise ValueError(
                'With page.holds = "document" a page shows one system, so its questions must be about each output '
                'or about the page. Change them, or set page.holds = "outputs".'
            )
        if self.inputs.hidden_reference and not self.page.show_reference:
            raise ValueError("inputs.hidden_reference is judged against the reference. Set page.show_reference = true.")
        if self.inputs.anchors and not self.inputs.hidden_reference:
            raise ValueError("inputs.anchors are made from the reference. Set inputs.hidden_reference, or remove them.")
        if self.live.recruiter == "prolific" and self.live.endpoint:
            raise ValueError("On a remote market the operator recruits. Remove live.recruiter or live.endpoint.")
        for number, question in enumerate(self.form.questions, 1):
            if not (question.prompt or self.page.question):
                raise ValueError(f"Question {number} needs a prompt, which says what workers are asked.")
        return self

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        """Refuse a key that a lab study has no use for, and a lab's key in any other study."""
        for name in self.table_names():
            table = getattr(self, name)
            for key_name, value in table:
                if self.applies(name, key_name) or value == self._default(name, key_name):
                    continue
                if self.is_lab:
                    raise ValueError(f"{name}.{key_name} has no place in a lab study. Remove it, and see [lab].")
                raise ValueError(f'{name}.{key_name} has no effect unless live.recruiter = "lab". Remove it.')
        return self

    def _default(self, table: str, key_name: str) -> object:
        """Return the value that a key has where the study file leaves it out."""
        defaults = {**self.preset.defaults.get(table, {}), **(LAB.get(table, {}) if self.is_lab else {})}
        return defaults.get(key_name, type(getattr(self, table)).model_fields[key_name].default)

    @property
    def is_lab(self) -> bool:
        """Whether the study is done by unpaid colleagues, each given pages by name."""
        return self.live.recruiter == "lab"

    def applies(self, table: str, key_name: str) -> bool:
        """Whether a key can be set in this kind of study."""
        if self.is_lab:
            return table not in _NOT_IN_A_LAB and f"{table}.{key_name}" not in _NOT_IN_A_LAB
        return table != "lab"

    @property
    def preset(self) -> Preset:
        return PRESETS[self.task]

    @property
    def form(self) -> Form:
        """What judges are asked: the user's own questions, or else the preset's."""
        if self.questions:
            return Form(tuple(self.questions))
        described = getattr(self, self.preset.table).questions() if self.preset.table else self.preset.questions
        return Form(tuple(map(question_of, with_subjects(described))))

    @property
    def files(self) -> dict[str, str]:
        """The paths that the study file names, by key."""
        return {name: path for name in FILE_KEYS if (path := attrgetter(name)(self))}


_NOT_IN_A_LAB = {
    *("pay", "prolific", "write.reward", "live.endpoint", "live.currency", "simulate.workers", "simulate.dropout"),
    *(f"workers.{name}" for name in Workers.model_fields if name != "max_share"),
    *(f"quality.{name}" for name in Quality.model_fields if name not in ("checks", "checks_per_page")),
    *(f"collect.{name}" for name in Collect.model_fields if name not in ("judge_scores", "sample")),
}
FILE_KEYS = (
    *("inputs.outputs", "inputs.items", "inputs.references", "workers.test", "quality.checks"),
    *("collect.judge_scores", "simulate.truth", "page.template", "write.template", "page.catalogue", "page.practice"),
)
