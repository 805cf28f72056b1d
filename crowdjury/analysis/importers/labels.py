"""What kind of answer a column of labels holds, and each label in the form that the statistics take."""

import json
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.fields import option
from crowdjury.analysis.importers.unused import first_place
from crowdjury.errors import InputError
from crowdjury.files.names import plain
from crowdjury.files.values import to_literal, to_numbers, to_text, to_yes_no
from crowdjury.wording import listed

_STRAY = 0.05  # the share of unreadable labels that is taken for slips, rather than for another kind of answer
MOST_POINTS = 11
_CATEGORY_HEADERS = ("label", "vote", "verdict", "annotation", "class", "category")
_ANSWER_HEADERS = ("answer", "response", "choice", "judgment", "judgement")  # classes, where no system is being rated
_YES_NO_PROPER = ("yes", "no", "true", "false", "1", "0")
_NO_ANSWER = ("na", "n/a", "#n/a", "nan", "null", "-")
_NO_NUMBER = ("none", ".", "<na>")  # no answer among numbers, but a category among words
_SEPARATORS = re.compile(r"\s*[,;|]\s*")
_NEGATIVE_CODES = (-7, -8, -9, -66, -77, -88, -98, -99, -999, -9999)
_CHOICES = {
    "a": "a 1 left first modela systema outputa",
    "b": "b 2 right second modelb systemb outputb",
    "tie": "tie tied equal same both neither draw tiebothbad bothbad tieinconsistent",
}
_WORDS = {word: choice for choice, words in _CHOICES.items() for word in words.split()}
_EXPECTED = {"binary": "yes or no", "rating": "a number such as 3 or 1234.5", "choice": "a, b, tie or a system's name"}


@dataclass(frozen=True)
class Labels:
    """The distinct labels as text, and which of them each vote has."""

    texts: pd.Series
    codes: np.ndarray

    @classmethod
    def of(cls, cells: pd.Series, relabel: Mapping[str, str]) -> "Labels":
        codes, values = pd.factorize(cells)
        texts = [to_text(value) for value in values.tolist()]
        return cls(pd.Series([relabel.get(text, text) for text in texts], dtype="str"), codes)

    @property
    def skipped(self) -> pd.Series:
        """Which texts are a program's or a person's way of giving no answer."""
        lower = self.texts.str.lower()
        among_numbers = lower.isin([*_NO_ANSWER, *_NO_NUMBER])
        numbers = to_numbers(self.texts[~among_numbers], small=True)
        return among_numbers if len(numbers) and numbers.notna().all() else lower.isin(_NO_ANSWER)

    @property
    def are_numbers(self) -> bool:
        return self.share(to_numbers(self.texts, small=True).isna()) <= _STRAY

    @property
    def are_spans(self) -> bool:
        """Whether the labels are JSON lists of error spans, some of which may be empty."""
        marked = self.texts[self.texts != "[]"]
        return len(marked) > 0 and bool(marked.str.match(r'(?s)\[\s*\{.*"severity"').mean() > 0.5)

    @property
    def is_free_text(self) -> bool:
        return len(self.texts) > max(MOST_POINTS, len(self.codes) / 10) and self.texts.str.contains(" ").mean() > 0.5

    def share(self, of_texts: pd.Series) -> float:
        """Return the share of the answers given whose text is marked in `of_texts`."""
        counts = np.bincount(self.codes, minlength=len(self.texts)) * ~self.skipped
        return float(counts @ of_texts / max(counts.sum(), 1))


def guess_scale(labels: Labels, votes: pd.DataFrame, header: str, *, voted: bool) -> str:
    """Return the likeliest scale. `voted` says that the user asked for something that only categories have."""
    if "system_a" in votes:
        return "choice"
    other, numbers = to_yes_no(labels.texts).isna(), to_numbers(labels.texts, small=True)
    words = set(labels.texts[~other].str.casefold())
    graded = len(words) == 3 and words.isdisjoint(_YES_NO_PROPER)  # such as correct, acceptable and incorrect
    if labels.share(other) <= _STRAY and numbers[other].isna().all() and not graded:
        return "binary"
    categories = plain(header) in _CATEGORY_HEADERS + _ANSWER_HEADERS * ("system" not in votes)
    if voted or labels.share(numbers.isna()) > (_STRAY if categories else 0.5):
        return "categorical"
    measured = (numbers.dropna() % 1 != 0).any() or ("system" in votes and numbers.nunique() > MOST_POINTS)
    return "categorical" if categories and not measured else "rating"


def are_among(cells: pd.Series, codes: Sequence[str]) -> np.ndarray:
    """Mark the cells that are one of `codes`, as text in any case or as a number."""
    if not codes:
        return np.zeros(len(cells), bool)
    written, wanted = Labels.of(cells, {}), pd.Series(list(codes), dtype="str")
    as_text = written.texts.str.casefold().isin(wanted.str.casefold())
    return (as_text | to_numbers(written.texts).isin(to_numbers(wanted).dropna())).to_numpy()[written.codes]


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


def _joined_options(texts: pd.Series, *, categories: bool) -> str | None:
    """Return a label that looks like other labels joined by a separator, unless the commas are plainly decimal."""
    parts = {text: _SEPARATORS.split(text) for text in texts.tolist()}
    alone = {text for text, own in parts.items() if len(own) == 1}
    several = {text: own for text, own in parts.items() if len(own) > 1}
    decimals = [own for text, own in several.items() if re.fullmatch(r"-?\d+,\d+", text)]
    if decimals and len(decimals) == len(several):
        # Options are listed in order, and are not all fives.
        if any(int(whole) >= int(part) or int(whole) < 0 or int(part) > 20 for whole, part in decimals):
            return None
        if all(part == "5" for _, part in decimals) and not (categories and "5" in alone):
            return None
        return next(iter(several))
    uses = Counter(part for own in parts.values() for part in set(own))
    return next((t for t, own in several.items() if all(uses[p] > 1 for p in own) and alone & set(own)), None)


def check_on_scale(
    labels: Labels, votes: pd.DataFrame, ends: tuple[float, float] | None, *, far_off: bool, rating: bool
) -> None:
    """Refuse a number outside the scale's `ends` or, with `far_off`, one that looks like a code for no answer."""
    numbers = to_numbers(labels.texts, small=True).to_numpy()
    if ends:
        off = (numbers < ends[0]) | (numbers > ends[1])
    elif far_off:
        off = np.isin(numbers, _missing_codes(numbers, np.bincount(labels.codes), rating=rating))
    else:
        return
    if off.any():
        marked, rest = off[labels.codes], numbers[~off & ~np.isnan(numbers)]
        value = labels.texts[labels.codes[marked.argmax()]]
        low, high = ends or (rest.min(), rest.max())
        real = "give the scale's ends with --range LOW HIGH" if rating else "pass --scale categorical"
        raise InputError(
            f"{first_place(votes, marked)}: {value} lies far off the scale of the other votes, {low:g} to {high:g}. "
            f"If it means no answer, pass --missing={value}. If it is a real vote, {real}."
        )


def _missing_codes(numbers: np.ndarray, counts: np.ndarray, *, rating: bool) -> list[float]:
    """Return the few values that stand far apart from all the rest."""
    values = np.unique(numbers[~np.isnan(numbers)])
    for low, high, gap in ((-10, 10, 9), (-100, 100, 400)) if rating else ():  # the usual scales
        inside = values[(values >= low) & (values <= high)]
        outside = np.setdiff1d(values, inside)
        most = len(inside) > 1 and counts[np.isin(numbers, inside)].sum() > counts.sum() / 2
        if most and 0 < len(outside) <= 3 and (abs(outside - outside.clip(inside[0], inside[-1])) > gap).all():
            return outside.tolist()
    rest = values[values >= 0]
    negative = values[values < 0]
    if 0 < len(negative) <= 2 and len(rest) > 1 and (negative % 1 == 0).all():
        if negative.max() <= -7 and np.isin(negative, _NEGATIVE_CODES).all():
            return negative.tolist()
        if rating and negative.tolist() == [-1] and rest.max() >= 3:
            return [-1]
    if (
        rating
        and len(values) > 3
        and values[-1] == 9
        and values[0] >= 0
        and values[-2] <= 5
        and (values % 1 == 0).all()
    ):
        return [9]
    return [
        value for value in values[-1:] if not rating and value in (99, 999) and len(values) > 2 and values[-2] <= 10
    ]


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
    if scale == "choice":
        sides = [votes[f"system_{side}"].astype("category").array for side in "ab"]
        named = [side.categories.astype(str).get_indexer(labels.texts)[labels.codes] == side.codes for side in sides]
        if named[0].any() or named[1].any():
            # Where every choice names one of its systems, "A" means the system of that name and not the first one.
            by_name = (named[0] | named[1] | ~converted.isin(["a", "b"])).all()
            open_to_names = by_name | converted.isna()
            converted = converted.astype(object).mask(named[0] & open_to_names, "a").mask(named[1] & open_to_names, "b")
    return converted


def _as_set(text: str, *, whole: bool) -> str:
    """Return a list, or options that are joined by commas, semicolons or bars, as a sorted JSON array.

    `whole` says that a text which is no list is one option, whatever it holds.
    """
    value = to_literal(text) if text.startswith("[") else None
    if not isinstance(value, list):
        value = [text] if whole else _SEPARATORS.split(text)
    options = map(to_text, value)
    return json.dumps(sorted(set(options) - {""}), ensure_ascii=False)


def unreadable(labels: Labels, missing: np.ndarray, scale: str, where: str) -> str:
    """Return why the `missing` labels are left out, or refuse if they are too many to be slips."""
    examples = listed([repr(text[:30]) for text in labels.texts[np.unique(labels.codes[missing])]], 3)
    reason = f"the label, such as {examples}, is not {_EXPECTED.get(scale, 'a number')}"
    if (missing & ~labels.skipped.to_numpy()[labels.codes]).sum() > max(_STRAY * len(missing), 1):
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
