"""Records with OpenAI-style `messages`, as fine-tuning files and most logging tools write them."""

import re
from collections.abc import Iterator

from crowdjury.errors import InputError
from crowdjury.files.chats.messages import ChatMessage, Exchange, assistant, read_messages
from crowdjury.files.chats.records import Record, first_text

_ID_KEYS = ("item", "item_id", "question_id", "prompt_id", "custom_id", "uid", "id")
_REPLY_KEYS = ("output", "response", "completion")
_COMPLETION_ID = re.compile(r"(chatcmpl|cmpl|msg|resp|gen)[-_]")  # names a reply and its vendor, not an item
_SYSTEM_NAME = re.compile(r"\S+( \S+){0,3}(?<![.!?])")


def has_messages(record: Record) -> bool:
    """Whether a record is a chat. One with its own `input` and `output` is a table's row, whatever else it holds."""
    messages = record.get("messages")
    has_roles = isinstance(messages, list) and any(isinstance(entry, dict) and "role" in entry for entry in messages)
    return has_roles and not {"input", "output"} <= record.keys()


def exchanges(record: Record) -> Iterator[Exchange]:
    """Yield the conversation. The reply is its last message, or else is beside it as a text or a chat completion."""
    messages = read_messages(record["messages"])
    system, named = first_text(record, "model", "model_id", "model_name", "generator"), first_text(record, "system")
    if not system and _SYSTEM_NAME.fullmatch(named):
        system = named
    elif named and not _SYSTEM_NAME.fullmatch(named):  # Anthropic's API keeps the system prompt under this key
        messages = (ChatMessage("system", named), *messages)
    item = first_text(record, *_ID_KEYS)
    endings = [()] if messages[-1].role == "assistant" else [(reply,) for reply in _replies(record)]
    for ending in endings:
        yield Exchange(
            item="" if _COMPLETION_ID.match(item) else item,
            system=system,
            messages=(*messages, *ending),
            reference=first_text(record, "reference", "ideal", "target"),
            columns={"category": first_text(record, "category")},
        )


def _replies(record: Record) -> tuple[ChatMessage, ...]:
    for reply in (record, *(record.get(key) for key in _REPLY_KEYS)):
        if isinstance(reply, str):
            return (assistant(reply),)
        if isinstance(reply, dict) and reply.get("choices"):
            return read_messages([choice["message"] for choice in reply["choices"]])
        if isinstance(reply, dict) and reply.get("role") == "assistant":
            return read_messages([reply])
    raise InputError('there is no reply to judge. End "messages" with the assistant\'s, or put it under "output".')
