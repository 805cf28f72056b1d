"""A stage's questions as the analysis takes them, and its collection policy."""

from crowdjury.analysis.record import ListenerScreen, Measure
from crowdjury.hits.design import Design, Stage
from crowdjury.hits.form import Form
from crowdjury.hits.questions import Question
from crowdjury.hits.settings import Settings
from crowdjury.orchestrator.policies.settings import Policy, StoppingRule

_MUSHRA_RANGE = (0, 100)


def measures_of(design: Design, stage: Stage) -> tuple[Measure, ...]:
    return tuple(
        Measure(
            name=question.name,
            prompt=question.prompt or stage.brief.question,
            scale=question.scale,
            about=question.about,
            rating_range=question.rating_range,
            lower_is_better=question.descending,
            labels=question.labels,
            optional=question.optional,
            condition=_condition(stage.form, number),
            decides=question.decides,
            settings=question.settings,
            screen=_screen(design.settings, question),
        )
        for number, question in enumerate(stage.form.questions)
    )


def policy_of(design: Design, stage: Stage, stopping_rule: StoppingRule = "group-sequential") -> Policy:
    """Return the stage's collection policy. One that cannot work with its form raises `StudyError`."""
    return Policy(stage.collect, measures_of(design, stage), stopping_rule, design.settings.report.claim, stage.holds)


def _condition(form: Form, number: int) -> str:
    condition = form.conditions.get(number)
    if condition is None:
        return ""
    return f"{form.questions[condition.after].name} was answered {' or '.join(condition.posted)}"


def _screen(settings: Settings, question: Question) -> ListenerScreen | None:
    reference = settings.inputs.hidden_reference
    on_mushra_scale = question.about == "output" and question.rating_range == _MUSHRA_RANGE
    if reference and settings.report.screen_listeners and on_mushra_scale:
        return ListenerScreen(reference=reference)
    return None
