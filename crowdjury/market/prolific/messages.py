"""What participants read on Prolific's own site: the study's description, requests to return, and rejections."""

from crowdjury.language import translatable
from crowdjury.language.catalogue import ENGLISH, Catalogue

# Fixed screen-out pay exists only in some workspaces. A return and a bonus work in all of them.
RETURN_REASONS = {
    "declined": translatable("You did not consent."),
    "failed": translatable("You did not pass the qualification test."),
    "no_work": translatable("No work was left for you."),
    "left": translatable("You did not finish the study."),
}
NOT_FINISHED = translatable("Our site has no finished sitting for you.")
REVIEWED = translatable("The researcher reviewed it.")
ALL_REJECTED = translatable("None of its tasks could be accepted.")
_SHORTEST_REJECTION = 100  # characters; Prolific refuses a shorter one


def description(catalogue: Catalogue, tasks: str) -> list[str]:
    """Return the paragraphs of a study's description, of which `tasks` is the first."""
    return [
        tasks,
        catalogue.gettext(
            "You will do a series of short tasks on our own site. It asks for consent first, and may give a short test."
        ),
        catalogue.gettext(
            "If you do not pass, or no work is left, we ask you to return your submission and pay your time as a bonus."
        ),
    ]


def return_request(catalogue: Catalogue, reason: str) -> str:
    please = catalogue.gettext(
        "Please return your submission. Any time that you spent working is then paid as a bonus."
    )
    return f"{catalogue.gettext(reason)} {please}"


def rejection(catalogue: Catalogue, reason: str, feedback: str | None = None) -> str:
    """Word a rejection. A translation that is too short for Prolific, as Chinese can be, is followed by the English."""
    sentences = [
        catalogue.gettext(
            "We are sorry, but we cannot accept this submission. If you think that this is a mistake, please send us "
            "a message."
        ),
        catalogue.gettext(reason),
    ]
    if feedback:
        sentences.append(catalogue.gettext("The reason given was: %(feedback)s", feedback=feedback))
    text = " ".join(sentences)
    return text if len(text) >= _SHORTEST_REJECTION else f"{text} {rejection(ENGLISH, reason)}"
