"""Numbers and intervals as the text of a table's cell or a sentence."""

from collections.abc import Callable

import pandas as pd

from crowdjury.analysis.votes import Name

DASH = "-"
Column = Callable[[Name], object]
"""Gives the cell of one row."""


def number(name: str, digits: int = 2) -> Column:
    return lambda row: figure(row[name], digits)


def interval(low: str = "low", high: str = "high", digits: int = 2) -> Column:
    return lambda row: span(row[low], row[high], digits)


def with_interval(name: str, low: str, high: str, digits: int = 2) -> Column:
    return lambda row: estimate(row[name], row[low], row[high], digits, digits)


def figure(value: float, digits: int = 2) -> str:
    """Write a number, or a dash where it cannot be estimated."""
    return DASH if pd.isna(value) else f"{value:z,.{digits}f}"


def span(low: float, high: float, digits: int = 2) -> str:
    return DASH if pd.isna(low) or pd.isna(high) else f"[{figure(low, digits)}, {figure(high, digits)}]"


def estimate(value: float, low: float, high: float, digits: int, end_digits: int) -> str:
    """Write a number with its interval, where it has one."""
    return f"{figure(value, digits)} {span(low, high, end_digits)}".removesuffix(f" {DASH}")


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else figure(p, 3)
