"""The few-shot prompt of Coil and Shwartz 2023, section 3.2."""

import random
from collections.abc import Sequence

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.models.requests import ChatTurn

Example = tuple[str, str]


def draw_examples(train: pd.DataFrame, shots: int, seed: int) -> list[Example]:
    """Draw distinct compounds, each with one of its paraphrases: `shots` of them, and a spare if there is one."""
    paraphrases = {compound: sorted(texts) for compound, texts in train.groupby("item")["reference"]}
    if not 0 <= shots <= len(paraphrases):
        raise InputError(f"The examples hold {len(paraphrases)} compounds, so --shots cannot be {shots}. Lower it.")
    chance = random.Random(seed)
    compounds = chance.sample(sorted(paraphrases), min(shots + 1, len(paraphrases)))
    return [(compound, chance.choice(paraphrases[compound])) for compound in compounds]


def prompt(examples: Sequence[Example], shots: int, compound: str) -> str:
    """Ask about `compound` after `shots` examples. The spare stands in for one that would give the answer away."""
    shown = [example for example in examples if example[0].casefold() != compound.casefold()][:shots]
    lines = [[" ".join(text.split()) for text in pair] for pair in (*shown, (compound, ""))]
    return "\n\n".join(f"Q: what is the meaning of {asked}?\nA:{answer}" for asked, answer in lines)


def conversation(prompt: str) -> list[ChatTurn]:
    """Give each line of a prompt to its speaker. Given all at once, a chat model may only comment on it."""
    lines = filter(None, prompt.split("\n")[:-1])
    return [{"role": "user" if line.startswith("Q:") else "assistant", "content": line} for line in lines]
