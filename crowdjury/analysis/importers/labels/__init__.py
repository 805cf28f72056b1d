"""A column of labels: which scale it is on, what lies off that scale, and each label as the statistics take it."""

from crowdjury.analysis.importers.labels.conversion import convert, other_words, tie, unreadable
from crowdjury.analysis.importers.labels.missing_codes import check_for_codes, check_within
from crowdjury.analysis.importers.labels.scale import check_class_numbers, check_guess, guess_scale
from crowdjury.analysis.importers.labels.written import MOST_POINTS, Labels, are_among

__all__ = [
    "MOST_POINTS",
    "Labels",
    "are_among",
    "check_class_numbers",
    "check_for_codes",
    "check_guess",
    "check_within",
    "convert",
    "guess_scale",
    "other_words",
    "tie",
    "unreadable",
]
