"""Each label in the form that its scale's scorer takes."""

import json
import re
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.labels.written import SEPARATORS, STRAY_SHARE, Labels
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.values import to_literal, to_numbers, to_text, to_yes_no
from crowdjury.wording import listed

_CHOICES = {
    "a": "a 1 left first modela systema outputa",
    "b": "b 2 right second modelb systemb outputb",
    "tie": "tie tied equal same both neither draw tiebothbad bothbad tieinconsistent",
}
_WORDS = {word: choice for choice, words in _CHOICES.items() for word in words.split()}
_EXPECTED = {"binary": "yes or no", "rating": "a number such as 3 or 1234.5", "choice": "a, b, tie or a system's name"}


def convert(labels: Labels, votes: pd.DataFrame, scale: str, clip: tuple[float, float] | None) -> pd.Series:
    """Return each vote's label on `scale`, missing where it cannot be read."""
    if scale == "binary":
        values = to_yes_no(labels.texts)
    elif scale == "choice":
        values = labels.texts.map(lambda text: None if text.startswith("-") else _WORDS.get(plain(text)))
        if labels.texts.isin(["0", "-1"]).any():  # then 1 may well be the second system
            values = values.mask(labels.texts.str.isdigit())
    elif scale == "multiple":
        lists = bool(labels.texts.str.startswith("[").any())
        values = labels.texts.map(lambda text: _as_set(text, whole=lists)).mask(labels.skipped)
    elif scale in ("spans", "unscored_spans", "ranking", "best_worst"):
        values = labels.texts
    elif scale == "rating" or clip:
        values = to_numbers(labels.texts, small=True).clip(*(clip or ()))
    else:
        values = _categories(labels)
    if scale != "rating" and values.dtype == float and (values.dropna() % 1 == 0).all():
        values = values.astype(int if values.notna().all() else "Int64")
    converted = pd.Series(values.array.take(labels.codes), index=votes.index)
    return _with_winners_by_name(converted, labels, votes) if scale == "choice" else converted


def _with_winners_by_name(choices: pd.Series, labels: Labels, votes: pd.DataFrame) -> pd.Series:
    """Turn the labels that name one of their pair's systems into "a" or "b"."""
    sides = [votes[f"system_{side}"].astype("category").array for side in "ab"]
    names_a, names_b = (
        side.categories.astype(str).get_indexer(labels.texts)[labels.codes] == side.codes for side in sides
    )
    if not names_a.any() and not names_b.any():
        return choices
    # Where every choice names one of its systems, "A" means the system of that name and not the first one.
    all_by_name = (names_a | names_b | ~choices.isin(["a", "b"])).all()
    by_name = all_by_name | choices.isna()
    return choices.astype(object).mask(names_a & by_name, "a").mask(names_b & by_name, "b")


def _as_set(text: str, *, whole: bool) -> str:
    """Return a list, or options that are joined by commas, semicolons or bars, as a sorted JSON array.

    `whole` says that a text which is no list is one option, whatever it holds.
    """
    value = to_literal(text) if text.startswith("[") else None
    if not isinstance(value, list):
        value = [text] if whole else SEPARATORS.split(text)
    options = map(to_text, value)
    return json.dumps(sorted(set(options) - {""}), ensure_ascii=False)


def unreadable(labels: Labels, missing: np.ndarray, scale: str, where: str) -> str:
    """Return why the `missing` labels are left out, or refuse if they are too many to be slips."""
    examples = listed([repr(text[:30]) for text in labels.texts[np.unique(labels.codes[missing])]], 3)
    reason = f"the label, such as {examples}, is not {_EXPECTED.get(scale, 'a number')}"
    if (missing & ~labels.skipped.to_numpy()[labels.codes]).sum() > max(STRAY_SHARE * len(missing), 1):
        raise InputError(
            f"{where}: {reason} ({missing.sum():,} of {len(missing):,} votes). "
            "Say what it means with --relabel OLD=NEW or --missing CODE, or choose another --scale."
        )
    return reason


def other_words(votes: pd.DataFrame, relabel: Mapping[str, str]) -> pd.DataFrame:
    """Return the votes on a yes-or-no question that give another answer."""
    written = Labels.of(votes["label"], relabel)
    other = to_yes_no(written.texts).isna() & ~written.skipped
    return votes.assign(label=written.texts.array.take(written.codes))[other.to_numpy()[written.codes]]


def tie(text: object, scale: str, labels: pd.Series) -> Hashable | None:
    """Return the label for ties, typed like `labels`."""
    if text is None:
        return None
    written = pd.Series([to_text(text)], dtype="str")
    value = (to_yes_no(written) if scale == "binary" else to_numbers(written)).iloc[0]
    numeric = labels.dtype.kind in "if" and not np.isnan(value)
    return (int(value) if value % 1 == 0 else value) if numeric else written.iloc[0]


def _categories(labels: Labels) -> pd.Series:
    """Make 2 and 2.0 one label, and `Good` and `good`. `007` stays text, and so does `NA` except among numbers."""
    texts = labels.texts
    whole = texts.map(lambda text: bool(re.fullmatch(r"(0|-?[1-9][0-9]{0,14})([.,]0{1,2})?", text)))
    if (whole | labels.skipped).all() and whole.sum() >= min(2, len(texts)):
        return to_numbers(texts)
    commonest = texts.iloc[np.argsort(-np.bincount(labels.codes, minlength=len(texts)), kind="stable")]
    spelt = commonest.groupby(commonest.str.casefold()).transform("first").sort_index()
    return spelt.where(texts.str.len() > 2, texts)  # in a short code, such as a phoneme's, case may be the meaning
