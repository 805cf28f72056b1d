"""Battles between two models, as Chatbot Arena and MT-Bench publish them."""

import numpy as np
import pandas as pd

from crowdjury.analysis.importers.formats.imported import Format, Imported, headers, pair_texts
from crowdjury.analysis.importers.unused import Unused
from crowdjury.files.names import Wanted
from crowdjury.files.values import to_literal, to_yes_no

_ONE_HOT = {"winner_model_a": "model_a", "winner_model_b": "model_b", "winner_tie": "tie"}


def _recognises(rows: pd.DataFrame) -> bool:
    return {"model_a", "model_b"} <= set(rows) and ("winner" in rows or set(_ONE_HOT) <= set(rows))


def _read(rows: pd.DataFrame, name: str, unused: Unused) -> Imported:
    if "winner" not in rows:
        won = [to_yes_no(rows[header].astype("str")) == 1 for header in _ONE_HOT]
        rows = rows.drop(columns=list(_ONE_HOT)).assign(winner=np.select(won, list(_ONE_HOT.values()), ""))
    if "anony" in rows:
        rows = unused.drop(rows, to_yes_no(rows["anony"].astype("str")) == 0, "the models' names were shown")
    notes: tuple[str, ...] = ()
    fallbacks = {"item": "battle"}
    if not Wanted(["worker"]).candidates(headers(rows)):
        fallbacks["worker"] = "battle"
        notes = ("The file names no judges, so each battle counts as another's. Intervals may be too narrow.",)
    if not pair_texts(rows) and {"conversation_a", "conversation_b"} <= set(rows):
        rows = rows.assign(
            **{f"text_{side}": rows[f"conversation_{side}"].astype("str").map(_replies) for side in "ab"}
        )
    columns = {"system_a": "model_a", "system_b": "model_b", "label": "winner", **pair_texts(rows)}
    return Imported(rows.assign(battle=np.arange(1, len(rows) + 1)), columns, fallbacks, notes=notes)


def _replies(conversation: str) -> str:
    """Return what the model said in a conversation, or the whole cell if it is no list of messages."""
    messages = to_literal(conversation)
    if not isinstance(messages, list):
        return conversation
    said = (message for message in messages if isinstance(message, dict) and message.get("role") == "assistant")
    return "\n".join(str(message.get("content") or "") for message in said)


BATTLES = Format("Arena or MT-Bench battles", _recognises, _read, takes_text=False)
