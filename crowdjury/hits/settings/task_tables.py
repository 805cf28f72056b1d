"""The tables that say what is judged, what workers read, and how it is reported."""

from typing import Annotated, Literal

from pydantic import Field

from crowdjury.hits.keys import TomlTable, key
from crowdjury.hits.settings.values import Amount, LanguageTag, NumberOrAll
from crowdjury.hits.wording import Example, Holds
from crowdjury.language import default_wording


class Inputs(TomlTable):
    """What is judged. Paths are relative to this file."""

    outputs: str | None = key(None, "A table of item, system, output.", "outputs.csv")
    items: str | None = key(None, "In a write study, the items to write about.", "items.csv")
    per_system: NumberOrAll = key(5, 'Outputs sampled from each system for each item, or "all". Repeated texts count.')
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


class Wording(TomlTable):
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
    language: LanguageTag = key(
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


class Add(TomlTable):
    """For `crowdjury add`, which puts more systems or items into a study."""

    rejudge: float = key(0.15, "Earlier outputs to judge again for each new one, to measure the drift.", gt=0, le=1)


class ReportTable(TomlTable):
    """How the votes are analysed."""

    claim: Literal["auto", "these-raters", "new-raters"] = key(
        "auto", "Whom the intervals speak for: these-raters, new-raters, or auto (these, if fewer than ten)."
    )
    screen_listeners: bool = key(
        True, "With inputs.hidden_reference: leave out who rated it under 90 on over 15% of items (ITU-R BS.1534)."
    )
    by: list[str] = key([], 'Columns of the outputs file to show the scores by, such as ["domain"].')
