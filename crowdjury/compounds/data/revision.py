"""The mechanical steps by which Coil and Shwartz 2023 (section 3.1) revise the SemEval set."""

import random
import re

import pandas as pd

from crowdjury.compounds.data.dataset import nouns, overlapping
from crowdjury.errors import InputError

DEV_SHARE = 0.2

_DETERMINER = "(?:(?:a|an|the) )?"
_PREPOSITIONS = "of|for|in|on|with|from|by|at|to|about"
_GENERIC_VERBS = "based on|involv(?:ing|es?)|associated with|concerned with|com(?:ing|es?) from"
_HEAD, _MODIFIER = "\0", "\1"  # stand-ins for the two nouns, which no text holds
_CATCH_ALL = re.compile(
    f"{_DETERMINER}{_HEAD}(?:e?s)? (?:(?:that|which) )?(?:(?:is|are) )?(?:{_PREPOSITIONS}|{_GENERIC_VERBS}) "
    f"{_DETERMINER}{_MODIFIER}(?:e?s)?"
)


def tidy(text: str) -> str:
    """Drop stray control characters, spaces and punctuation. No word changes, and "workers'" keeps its apostrophe."""
    if not text.isprintable():
        text = "".join(char for char in text if char.isprintable() or char.isspace())
    text = " ".join(text.replace("\\", " ").split())
    text = re.sub(r" (?=[,;:)])|(?<=\() ", "", text)  # a space before a comma, or just inside a bracket
    # A space is missing before a bracket, other than "(s)", or after a comma.
    text = re.sub(r"(?<=[a-z])(?=\((?!e?s\)))|(?<=[a-z][,;)])(?=[a-z])", " ", text)
    text = text.lstrip(" .,;:!?'")
    while (trimmed := text.rstrip(" .,;:!?")).endswith("'") and not trimmed.endswith("s'"):
        text = trimmed.rstrip("'")
    return trimmed


def is_catch_all(compound: str, paraphrase: str) -> bool:
    """Whether only a common preposition, or one of the paper's five generic verbs, links the two nouns."""
    modifier, head = nouns(compound)
    before, _, after = paraphrase.lower().rpartition(modifier)
    return bool(_CATCH_ALL.fullmatch(before.replace(head, _HEAD, 1) + _MODIFIER + after))


def revise(train: pd.DataFrame, test: pd.DataFrame, *, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows that stay, with their `split`, and every row that was changed or removed, with its `step`."""
    rows = pd.concat([train.assign(split="train"), test.assign(split="test")], ignore_index=True)
    changes = []

    def remove(step: str, marked: pd.Series) -> pd.DataFrame:
        changes.append(rows[marked].assign(step=step, becomes=""))
        return rows[~marked]

    rows = remove("overlap", rows["item"].isin(overlapping({"train": train, "test": test})) & rows["split"].eq("test"))
    tidied = rows["reference"].map(tidy)
    changes.append(rows.assign(step="tidied", becomes=tidied)[tidied != rows["reference"]])
    rows = rows.assign(reference=tidied)
    generic = [not text or is_catch_all(item, text) for item, text in zip(rows["item"], tidied, strict=True)]
    rows = remove("catch-all", pd.Series(generic, index=rows.index))
    rows = rows.assign(count=rows.groupby(["item", "reference"])["count"].transform("sum"))
    rows = remove("repeated", rows.duplicated(["item", "reference"]))

    held_out = sorted(set(rows.loc[rows["split"] == "test", "item"]))
    if len(held_out) < 2 or rows["split"].ne("train").all():
        raise InputError("Too little is left to split: train needs a compound, and test two that are not in train.")
    dev = random.Random(seed).sample(held_out, max(1, round(DEV_SHARE * len(held_out))))
    rows = rows.assign(split=rows["split"].mask(rows["item"].isin(dev), "dev"))
    return rows.reset_index(drop=True), pd.concat(changes)[["step", "split", "item", "reference", "becomes"]]
