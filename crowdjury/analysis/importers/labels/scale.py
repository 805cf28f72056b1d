"""The scale that a column's labels and header point to. Labels that fit two scales are refused."""

import re
from collections import Counter

import pandas as pd

from crowdjury.analysis.importers.fields import option
from crowdjury.analysis.importers.labels.missing_codes import without_usual_codes
from crowdjury.analysis.importers.labels.written import MOST_POINTS, SEPARATORS, STRAY_SHARE, Labels
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.values import to_numbers, to_yes_no
from crowdjury.wording import listed

_CATEGORY_HEADERS = ("label", "vote", "verdict", "annotation", "class", "category")
_ANSWER_HEADERS = ("answer", "response", "choice", "judgment", "judgement")  # classes, where no system is being rated
_YES_NO_PROPER = ("yes", "no", "true", "false", "1", "0")


def guess_scale(labels: Labels, votes: pd.DataFrame, header: str, *, voted: bool, rated: bool) -> str:
    """Return the likeliest scale.

    `voted` says that the user passed an option that only categories have, and `rated` one that only ratings have.
    """
    if "system_a" in votes:
        return "choice"
    other, numbers = to_yes_no(labels.texts).isna(), to_numbers(labels.texts, small=True)
    words = set(labels.texts[~other].str.casefold())
    graded = len(words) == 3 and words.isdisjoint(_YES_NO_PROPER)  # such as correct, acceptable and incorrect
    if labels.share(other) <= STRAY_SHARE and numbers[other].isna().all() and not graded:
        return "binary"
    categories = plain(header) in _CATEGORY_HEADERS or (plain(header) in _ANSWER_HEADERS and "system" not in votes)
    if voted or labels.share(numbers.isna()) > (STRAY_SHARE if categories else 0.5):
        return "categorical"
    if rated or not categories or (numbers.dropna() % 1 != 0).any() or _are_steps_to_100(numbers):
        return "rating"
    return "rating" if "system" in votes and numbers.nunique() > MOST_POINTS else "categorical"


def check_class_numbers(labels: Labels, header: str, name: str) -> None:
    """Refuse whole numbers that were taken for categories, but may as well be ratings on a long scale.

    Classes are numbered from about 0 with few gaps. Numbers that end between 50 and 100 may be ratings even so.
    """
    values = without_usual_codes(to_numbers(labels.texts, small=True))
    highest = values.abs().max()
    if not labels.are_numbers or not highest >= MOST_POINTS:
        return
    if 2 * len(values) < highest or 50 <= highest <= 100:
        examples = listed([f"{value:.0f}" for value in sorted(values, reverse=True)], 4)
        raise InputError(
            f"{name}: {header!r} holds numbers that could be ratings or the numbers of categories: {examples}. "
            "Pass --scale rating to average them, or --scale categorical to take a majority."
        )


def check_guess(labels: Labels, scale: str, header: str, name: str) -> None:
    """Refuse labels that could be read in another way than on the `scale` that they look like."""
    texts, where = labels.texts[~labels.skipped], f"{name}: {header!r}"
    if scale == "choice":
        return
    if scale == "categorical" and labels.is_free_text:
        raise InputError(f"{where} holds free text, not votes. Name another column, or pass --scale categorical.")
    if (lists := texts.str.fullmatch(r"\[.*\]")).any() and (lists.all() or texts[lists].str.contains(",").any()):
        raise InputError(
            f"{where} holds lists, such as {texts[lists].iloc[0][:30]!r}. If each is a set of ticked options, pass "
            "--scale multiple. If they are several workers' votes, give each vote a row of its own."
        )
    if joined := _joined_options(texts, categories=plain(header) in _CATEGORY_HEADERS):
        raise InputError(
            f"{where} holds {joined[:30]!r}, which could be several ticked options or one answer. "
            f"Pass --scale multiple for the first, or --scale {scale} for the second."
        )
    words = texts[to_numbers(texts, small=True).isna()]
    if scale == "categorical" and 0 < len(words) <= 2 <= len(texts) - len(words):
        raise InputError(
            f"{where} holds {words.iloc[0][:30]!r} among numbers. If that means no answer, pass "
            f"--missing {option(words.iloc[0][:60])}; if it is a category like the others, --scale categorical."
        )


def _are_steps_to_100(numbers: pd.Series) -> bool:
    """Say whether the numbers are round points of a scale from 0 to 100, such as 0, 25, 50 and 100."""
    values = without_usual_codes(numbers)
    return bool(values.max() >= 10 and values.between(0, 100).all() and (values % 5 == 0).all())


def _joined_options(texts: pd.Series, *, categories: bool) -> str | None:
    """Return a label that looks like other labels joined by a separator, unless the commas are plainly decimal."""
    parts = {text: SEPARATORS.split(text) for text in texts.tolist()}
    alone = {text for text, own in parts.items() if len(own) == 1}
    several = {text: own for text, own in parts.items() if len(own) > 1}
    decimals = [own for text, own in several.items() if re.fullmatch(r"-?\d+,\d+", text)]
    if decimals and len(decimals) == len(several):
        # Ticked options stand in rising order, whereas halves such as 3,5 all end in 5.
        if any(int(whole) >= int(part) or int(whole) < 0 or int(part) > 20 for whole, part in decimals):
            return None
        if all(part == "5" for _, part in decimals) and not (categories and "5" in alone):
            return None
        return next(iter(several))
    uses = Counter(part for own in parts.values() for part in set(own))
    for text, own in several.items():
        if all(uses[part] > 1 for part in own) and not alone.isdisjoint(own):
            return text
    return None
