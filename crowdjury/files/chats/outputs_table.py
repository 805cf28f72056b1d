"""From each system's conversations to one table, in which an item's input is the same for every system."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import pandas as pd

from crowdjury.errors import InputError
from crowdjury.files import limits
from crowdjury.files.chats.messages import ChatMessage, Exchange, user
from crowdjury.files.values import NOT_TEXT

_BARE_LATEX = re.compile(
    r"(?=.*\\(?:[dt]?frac|sqrt|pi|text|left|begin|infty|circ|cdot|times)(?![a-z]))(?!.*\\[(\[])[^$`\n]{1,200}"
)


def outputs_table(exchanges: Sequence[Exchange], *, reasoning: bool, notify: Callable[[str], None]) -> pd.DataFrame:
    """Return a row for each exchange on the items that every system answered."""
    if not reasoning:
        if thinking := sum(any(message.reasoning for message in exchange.messages) for exchange in exchanges):
            notify(f"Hidden reasoning is left out ({thinking:,} of {len(exchanges):,} outputs). --reasoning keeps it.")
        exchanges = [_without_reasoning(exchange) for exchange in exchanges]
    rows, prompted_apart, reworded = [], 0, 0
    groups = _shared_items(exchanges, notify)
    items = len(groups)
    for item, group in groups.items():
        if len({_said_by("system", exchange) for exchange in group}) > 1:
            group = [_without_system_prompt(exchange) for exchange in group]
            prompted_apart += 1
        if not _shared_turns(group):
            group = _with_own_wording(item, group)
            reworded += 1
        rows += _rows(item, group)
    if prompted_apart:
        notify(f"System prompts that differ between the systems are left out ({prompted_apart:,} of {items:,} items).")
    if reworded:
        notify(f"Where prompts differ, workers see the data set's own question ({reworded:,} of {items:,} items).")
    table = pd.DataFrame(rows).fillna("").astype("str")
    unused = [column for column in table.columns[6:] if table[column].eq("").all()]
    return table.drop(columns=unused)


def _without_reasoning(exchange: Exchange) -> Exchange:
    return replace(exchange, messages=tuple(replace(message, reasoning="") for message in exchange.messages))


def _without_system_prompt(exchange: Exchange) -> Exchange:
    return replace(exchange, messages=tuple(message for message in exchange.messages if message.role != "system"))


def _said_by(role: str, exchange: Exchange) -> tuple[str, ...]:
    return tuple(message.content for message in exchange.messages if message.role == role)


def _shared_items(exchanges: Sequence[Exchange], notify: Callable[[str], None]) -> dict[str, list[Exchange]]:
    """Group by item, and keep the items of all systems: scores on different items could not be compared."""
    systems = {exchange.system for exchange in exchanges}
    groups = _grouped(exchanges, item_id)
    shared = {item: group for item, group in groups.items() if {exchange.system for exchange in group} == systems}
    if len(shared) < len(groups):
        answered = _grouped(exchanges, lambda exchange: exchange.system)
        counts = ", ".join(f"{system} has {len(set(map(item_id, own))):,}" for system, own in answered.items())
        if not shared:
            raise InputError(f"No item was answered by every system ({counts}). Give runs of the same task.")
        notify(f"Kept the {len(shared):,} of {len(groups):,} items that every system answered ({counts}).")
    return shared


def _grouped(exchanges: Sequence[Exchange], key: Callable[[Exchange], str]) -> dict[str, list[Exchange]]:
    groups = defaultdict(list)
    for exchange in exchanges:
        groups[key(exchange)].append(exchange)
    return groups


def item_id(exchange: Exchange) -> str:
    """Return the format's own id, or else the first words and a hash of what the user said."""
    if exchange.item:
        return exchange.item
    said = _said_by("user", exchange)
    words = re.findall(r"\w+", "".join(said)[:200].lower())[:5]
    return "-".join(words)[:40] + "-" + hashlib.sha256(json.dumps(said).encode()).hexdigest()[:8]


def _shared_turns(group: Sequence[Exchange]) -> int:
    """Return how many opening messages all systems were given. The last of them is the user's."""
    shared = 0
    for count, messages in enumerate(zip(*(exchange.messages[:-1] for exchange in group), strict=False), 1):
        if len(set(messages)) > 1 or (messages[0].role == "assistant" and group[0].own_history):
            break
        if messages[0].role == "user":
            shared = count
    return shared


def _with_own_wording(item: str, group: Sequence[Exchange]) -> list[Exchange]:
    """Replace each system's prompt, up to its last user message, by the data set's question."""
    if not all(_said_by("user", exchange) for exchange in group):
        raise InputError(f"Item {item!r} has no message from the user, so workers would not know what was asked.")
    if len({exchange.question for exchange in group}) > 1 or not group[0].question:
        systems = " and ".join(dict.fromkeys(exchange.system for exchange in group))
        raise InputError(f"Item {item!r} asks different things in the runs of {systems}. Give each prompt its own id.")
    reworded = []
    for exchange in group:
        last = max(place for place, message in enumerate(exchange.messages) if message.role == "user")
        reworded.append(replace(exchange, messages=(user(exchange.question), *exchange.messages[last + 1 :])))
    return reworded


def _rows(item: str, group: Sequence[Exchange]) -> list[dict[str, str]]:
    shared, first = _shared_turns(group), group[0]
    given, input_format = _cell(first.messages[:shared])
    # Maths benchmarks give the answer as LaTeX with no delimiters.
    reference = f"\\({first.reference}\\)" if _BARE_LATEX.fullmatch(first.reference) else first.reference
    rows = []
    for exchange in group:
        output, output_format = _cell(exchange.messages[shared:])
        if max(len(given), len(output)) > limits.CELL_CHARACTERS:
            raise InputError(f"Item {item!r} is over the limit of {limits.CELL_CHARACTERS:,} characters. Leave it out.")
        row = {"item": item, "system": exchange.system, "input": given, "output": output}
        row |= {"input_format": input_format, "output_format": output_format, "reference": reference}
        rows.append({column: NOT_TEXT.sub("\ufffd", text) for column, text in {**row, **first.columns}.items()})
    return rows


def _cell(messages: Sequence[ChatMessage]) -> tuple[str, str]:
    """Return a cell's text and format. One message of plain words needs no conversation around it."""
    if len(messages) == 1 and not messages[0].tool_calls and not messages[0].reasoning:
        return messages[0].content, "markdown"
    return json.dumps([message.to_json() for message in messages], ensure_ascii=False), "conversation"
