"""Every key of `study.toml`. The descriptions here become the file's comments and the reference page."""

import math
from collections.abc import Mapping
from operator import attrgetter
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, model_validator

from crowdjury.errors import InputError
from crowdjury.hits.form import Form, question_of, with_subjects
from crowdjury.hits.keys import Table, key
from crowdjury.hits.presets.tables import BestWorstTask, CategoryTask, Likert, Pairwise, RankTask
from crowdjury.hits.presets.tasks import LAB, OWN_FORM_PAGE, PRESETS, Preset
from crowdjury.hits.presets.translation import EsaTask, MqmTask
from crowdjury.hits.questions import Question
from crowdjury.hits.wording import Example, Holds
from crowdjury.language import default_wording
from crowdjury.language.catalogue import language_tag
from crowdjury.money import from_cents, to_cents
from crowdjury.wording import did_you_mean


def _amount(value: str | int) -> str:
    try:
        return from_cents(to_cents(value))
    except InputError as error:
        raise ValueError(str(error)) from None


def _country(code: str) -> str:
    code = code.strip().upper()
    if not (len(code) == 2 and code.isascii() and code.isalpha()):
        raise ValueError(f"{code!r} is not a two-letter ISO 3166 country code, such as US or GB.")
    return "GB" if code == "UK" else code


def _language(code: str) -> str:
    try:
        return language_tag(code)
    except InputError as error:
        raise ValueError(str(error)) from None


def _without_password(url: str) -> str:
    if urlsplit(url).password or "password=" in url:
        raise ValueError("A password does not belong in this file. For PostgreSQL, set PGPASSWORD instead.")
    return url


def _number_or_all(value: object) -> object:
    if value != "all" and (type(value) is not int or value < 1):
        raise ValueError('Give a whole number from 1 up, or "all".')
    return value


Amount = Annotated[str, BeforeValidator(_amount)]
Url = Annotated[str, AfterValidator(_without_password)]
Share = Annotated[float, Field(ge=0, le=1)]


class Inputs(Table):
    """What is judged. Paths are relative to this file."""

    outputs: str | None = key(None, "A table of item, system, output.", "outputs.csv")
    items: str | None = key(None, "In a write study, the items to write about.", "items.csv")
    per_system: Annotated[int | Literal["all"], BeforeValidator(_number_or_all)] = key(
        5, 'Outputs sampled from each system for each item, or "all". Repeated texts count.'
    )
    format: Literal["text", "markdown"] = key(
        "text", "How texts are shown: text or markdown. Columns input_format and output_format say so row by row."
    )
    hidden_reference: str | None = key(
        None, "For MUSHRA: the system whose files are the reference, or a name for the column `reference`.", "ref"
    )
    anchors: list[Annotated[int, Field(ge=100)]] = key(
        [], "For MUSHRA: add the reference, low-pass filtered at each of these frequencies in Hz, as a system."
    )
    references: str | None = key(None, "A table of item, reference; adds automatic metrics to the report.", "refs.csv")
    metrics: list[str] | None = key(None, "Which metrics. Default: METEOR and ROUGE-L.", ["rouge-l", "bertscore"])


class Wording(Table):
    title: str = key(
        default_wording("Write a short text"), "Shown in the list of open work.", min_length=1, max_length=100
    )
    instructions: str = key(
        default_wording(
            "Write a short response to the input in your own words. If you are unsure, give your best guess."
        ),
        "Plain text; an empty line starts a paragraph.",
    )
    question: str = key(default_wording("What is your response?"), "Asked beside each item.", max_length=500)
    template: str | None = key(None, 'Your own Jinja2 page, which may extend "hit.html".', "page.html")
    examples: list[Example] = key([], "Worked examples, each with item, output, answer and why.")


class PageTable(Wording):
    """What judges see. Never name a system here."""

    consent: str = key(
        default_wording(
            "This task is part of a research study. Taking part is voluntary, and you may stop at any time. We record "
            "your answers, your worker id and how long you take. Answers may be published without your id."
        ),
        "Shown on every page and before the test. Use the text that your ethics board approved.",
    )
    show_input: bool = key(True, "Set to false where the outputs are judged alone, as in most listening tests.")
    show_reference: bool = key(False, "Whether workers see the column `reference` of the outputs or items.")
    show_document: bool = key(False, "Whether workers see the other items that have the same `document`, in order.")
    holds: Holds = key(
        "outputs", "outputs (of one item); item (all of its outputs, never split); or document (by one system)."
    )
    minutes: float = key(10, "Split an item or a document over several pages past this much work.", gt=0)
    max_outputs: int | None = key(None, "Split it past this many outputs.", 20, ge=1)
    language: Annotated[str, AfterValidator(_language)] = key(
        "en", "en, ar, de, es, zh, or that of `catalogue`. Default texts in this file are translated where shown."
    )
    catalogue: str | None = key(None, "Your own translations, as a gettext catalogue.", "messages.po")
    practice: str | None = key(
        None, "Unscored pages that come first: a table of item, output, label, why.", "practice.csv"
    )

    @property
    def uses_documents(self) -> bool:
        return self.show_document or self.holds == "document"


class Write(Wording):
    """The writing round. What people write is then judged as one more system."""

    writers: int = key(3, "People who write about each item.", ge=1, le=1000)
    reward: Amount | None = key(None, "Pay for one written answer. Default: its time at the hourly target.", "0.12")
    seconds: float = key(28, "How long you expect one answer to take.", gt=0)
    max_length: int = key(300, "The longest answer, in characters.", ge=1, le=5000)
    judge: bool = key(True, "Set to false to collect the texts without having them judged.")
    system: str = key("human", "The name of the written texts in the tables.", min_length=1)


class Add(Table):
    """For `crowdjury add`, which puts more systems or items into a study."""

    rejudge: float = key(0.15, "Earlier outputs to judge again for each new one, to measure the drift.", gt=0, le=1)


class Pay(Table):
    """Money."""

    reward: Amount | None = key(
        None, "Pay for judging one page. Default: its time at the hourly target, and at least 0.10.", "0.10"
    )
    cap: Amount | None = key(None, "Never spend more, refills and bonuses included. Default: 1.5 x the plan.", "50.00")
    seconds_per_answer: float | None = key(
        None, "How long one answer takes, besides reading a long text. Default: by the kind of question.", 2.4, gt=0
    )
    hourly_target: Amount = key("15.00", "The hourly wage that you mean to pay.")
    minutes_allowed: int | None = key(
        None, "Time to finish a page. Default: four times its work, and at least 20.", 20, ge=1, le=10_080
    )


class Workers(Table):
    """Who may take part."""

    countries: list[Annotated[str, AfterValidator(_country)]] = key(
        ["US", "CA", "GB"], "Where workers live; [] admits everyone.", max_length=30
    )
    min_approval: int = key(99, "The lowest share of approved work, in percent.", ge=0, le=100)
    min_approved_hits: int = key(0, "Newcomers read 100% until their 100th HIT; this keeps them out.", ge=0)
    test: str | Literal[False] | None = key(
        None, "The qualification test, a table of item, output, label. A live run needs one, or false.", "test.csv"
    )
    pass_percent: int = key(80, "The share of test questions to get right.", ge=1, le=100)
    max_share: float | None = key(None, "The largest share of the pages that one person may do.", 0.2, gt=0, le=1)

    def most_pages(self, ordered: int) -> int | None:
        """Return how many of the pages ordered one person may do, or None without a cap."""
        return None if self.max_share is None else max(math.floor(round(self.max_share * ordered, 6)), 1)


class Reservation(Table):
    """Items that are kept to named people."""

    where: dict[str, str] = Field(min_length=1)
    people: list[str] = Field(min_length=1)

    def covers(self, item: str, columns: Mapping[str, str]) -> bool:
        facts = {**columns, "item": item}
        return all(facts.get(column) == value for column, value in self.where.items())

    def admits(self, name: str) -> bool:
        return name.casefold() in (person.strip().casefold() for person in self.people)


class Lab(Table):
    """Who does what, among the colleagues that you name to `crowdjury lab`."""

    people_per_page: Annotated[int | Literal["all"], BeforeValidator(_number_or_all)] = key(
        "all", 'With "all", everyone does everything. With a number, the pages are split evenly.'
    )
    shared: Share = key(0.2, "When the pages are split, the share of them that everyone does, to measure agreement.")
    only: list[Reservation] = key(
        [], 'Keep items to some people, by a column or `item`, as [{ where = { language = "de" }, people = ["ann"] }].'
    )


class Quality(Table):
    """Rules for excluding a worker. A consistent minority view is never one."""

    checks: str | None = key(None, "Known answers to hide on pages: a table of item, output, label.", "checks.csv")
    checks_per_page: int = key(2, "How many of them one page holds.", ge=1, le=20)
    check_error_rate: float = key(0.1, "The share of checks that an honest worker may miss.", gt=0, lt=0.5)
    min_seconds_per_answer: float = key(0.5, "Anything faster is implausible; 0 turns the rule off.", ge=0)
    exclude_guessers: bool = key(True, "Replace a worker whose votes say no more than guessing or one fixed answer.")
    pay_excluded: bool = key(True, "Set to false to reject an excluded worker's unpaid work.")


class Collect(Table):
    """How many votes to buy. `plan` shows what each way is expected to save."""

    votes: int = key(3, "Votes for each output.", ge=1, le=1000)
    way: Literal["fixed", "thrifty", "adaptive"] = key("fixed", "fixed, thrifty or adaptive.")
    budget: float = key(2.5, "For adaptive: the most votes for the average output.", ge=1)
    max_votes: int = key(7, "For adaptive: the most votes for one output.", ge=1)
    until: Literal["all", "decided", "width", "best"] = key(
        "all", "all; decided (the ranking is settled); best (drop the systems that cannot win); or width."
    )
    margin: float | None = key(None, 'With until = "best": a leader this close to the best will do.', 2, gt=0)
    top: int = key(1, 'With until = "best": how many top places to find.', ge=1)
    width: float | None = key(None, 'With until = "width": the widest interval that will do.', 10, gt=0)
    wave: int | None = key(None, "Items to publish at a time while stopping early. Default: it grows.", 5, ge=1)
    judge_scores: str | None = key(None, "An automatic judge: a table of item, system, output, score.", "judge.csv")
    sample: int | None = key(None, "Have people judge only this many items, chosen at random.", 40, ge=2)
    stall_minutes: float = key(10, "`run` explains what holds it up after this long without an answer.", gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.until == "width") != (self.width is not None):
            raise ValueError('width and until = "width" go together. Set both or neither.')
        if self.until != "best" and (self.margin is not None or self.top != 1):
            raise ValueError('margin and top have no effect unless until = "best". Set that, or remove them.')
        if self.way == "adaptive" and self.until != "all":
            raise ValueError(
                f'until = "{self.until}" needs verdicts that stay put, and adaptive ones move as votes arrive. '
                'Set way = "thrifty", or until = "all".'
            )
        if self.way == "adaptive" and self.budget > self.max_votes:
            raise ValueError(f"budget must lie between 1 and max_votes ({self.max_votes}) votes an output.")
        if self.judge_scores and (not self.sample or self.until != "all"):
            raise ValueError('judge_scores needs sample, and until = "all".')
        return self


class Live(Table):
    """Where `--live` publishes."""

    recruiter: Literal["invite", "prolific", "lab"] = key(
        "invite", "invite (links that you hand out), prolific, or lab (colleagues whom you name)."
    )
    public_url: Url | None = key(None, "The address at which workers reach this machine.", "https://jury.example.org")
    endpoint: Url | None = key(None, "A remote market, in place of the embedded one.", "https://market.example.org")
    currency: str = key("USD", "The currency of every amount in this file.", pattern="^[A-Z]{3}$")


class Prolific(Table):
    """Used when live.recruiter is "prolific". The token goes in the PROLIFIC_TOKEN environment variable."""

    sitting_minutes: int = key(10, "The length of one paid sitting.", ge=1, le=240)
    workspace: str | None = key(None, "The workspace that pays, if you have several.", "My workspace")
    project: str | None = key(None, "The project to file the study under.", "My project")
    signed_urls: bool = key(False, "Verify Prolific's signed study URL, where your workspace has it.")


class Simulate(Table):
    """The crowd of `run --simulate`."""

    truth: str | None = key(None, "True labels: item, output, label. Without them verdicts are made up.", "truth.csv")
    workers: int = key(12, "People who meet the filters. One more per filter comes to be turned away.", ge=1, le=5000)
    accuracy: tuple[Share, Share] = key((0.88, 0.99), "The least and the most accurate honest worker.")
    careless: Share = key(0.0, "The share who pass the test and then answer at random.")
    dropout: Share = key(0.0, "The share who abandon a page and never return.")
    seed: int = key(0, "Seeds the crowd.")


class Storage(Table):
    """Where answers are kept. Default: SQLite, in this folder's .crowdjury."""

    database: Url | None = key(None, "A PostgreSQL URL without its password.", "postgresql://me@localhost/studies")
    id: str = key("study", "Tells this study from others in the same PostgreSQL database.")


class ReportTable(Table):
    """How the votes are analysed."""

    claim: Literal["auto", "these-raters", "new-raters"] = key(
        "auto", "Whom the intervals speak for: these-raters, new-raters, or auto (these, if fewer than ten)."
    )
    screen_listeners: bool = key(
        True, "With inputs.hidden_reference: leave out who rated it under 90 on over 15% of items (ITU-R BS.1534)."
    )
    by: list[str] = key([], 'Columns of the outputs file to show the scores by, such as ["domain"].')


class Settings(Table):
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
