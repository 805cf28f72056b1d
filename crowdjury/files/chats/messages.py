"""Chat messages in one form, without the ids, model names and formatting that would tell who wrote them."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from crowdjury.errors import InputError
from crowdjury.files.chats.records import Record, first_text

_ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_REASONING_PARTS = ("reasoning", "thinking", "redacted_thinking")
# A block that never closes was cut off by the token limit, so all of it is reasoning.
_THINK_BLOCK = re.compile(r"\s*<(think|thinking)(?:\s[^>]*)?>(.*?)(?:</\1>|\Z)", re.DOTALL)
# Some chat templates put the opening tag in the prompt, so that the output has only the closing one.
_THINK_END = re.compile(r"</think>[ \t]*(?:\n|\Z)")


@dataclass(frozen=True)
class ChatMessage:
    """One turn. Each tool call is a function's name and its arguments; `name` is the function of a tool's result."""

    role: str
    content: str
    tool_calls: tuple[tuple[str, str], ...] = ()
    reasoning: str = ""
    name: str = ""

    def to_json(self) -> Record:
        """Return the message in OpenAI's form, with only the keys that it fills."""
        calls = [{"type": "function", "function": {"name": n, "arguments": a}} for n, a in self.tool_calls]
        optional = {"tool_calls": calls, "reasoning": self.reasoning, "name": self.name}
        return {"role": self.role, "content": self.content} | {key: value for key, value in optional.items() if value}


@dataclass(frozen=True)
class Exchange:
    """One system's conversation for one item, ending with the reply to be judged."""

    item: str  # "" where the format has no ids, and an item is known by what the user said
    system: str  # "" where the format does not name it
    messages: tuple[ChatMessage, ...]
    reference: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    question: str = ""  # the data set's own wording, shown if the systems were prompted differently
    own_history: bool = False  # earlier replies are this system's, even where another's happen to be the same


def user(text: str) -> ChatMessage:
    return ChatMessage("user", text)


def assistant(text: str) -> ChatMessage:
    """Return a reply, with any `<think>` block at its start moved to `reasoning`."""
    if block := _THINK_BLOCK.match(text):
        return ChatMessage("assistant", _after(text, block.end()), reasoning=block[2].strip())
    end = _THINK_END.search(text)
    if end and "<think>" not in text[: end.start()] and text.count("```", 0, end.start()) % 2 == 0:
        return ChatMessage("assistant", _after(text, end.end()), reasoning=text[: end.start()].strip())
    return ChatMessage("assistant", text)


def read_messages(messages: Sequence[Record]) -> tuple[ChatMessage, ...]:
    """Read messages as OpenAI's API or Inspect writes them."""
    called = {
        call["id"]: _tool_call(call)[0]
        for message in messages
        for call in _calls(message)
        if call.get("id") is not None
    }
    return tuple(_message(message, called) for message in messages)


def _after(text: str, place: int) -> str:
    return re.sub(r"\A(?:\s*\n| +)", "", text[place:])


def _message(message: Record, called: Mapping[str, str]) -> ChatMessage:
    if (role := _ROLES.get(str(message["role"]).lower())) is None:
        raise InputError(f"a message has the role {message['role']!r}. Use system, user, assistant or tool.")
    text, thoughts = _parts(message.get("content"))
    if role == "tool":
        name = first_text(message, "name", "function") or called.get(message.get("tool_call_id", ""), "")
        return ChatMessage(role, text or first_text(message.get("error") or {}, "message"), name=name)
    if role != "assistant":
        return ChatMessage(role, text)
    reply = assistant(text or first_text(message, "refusal"))
    thoughts += [first_text(message, "reasoning", "reasoning_content", "thinking"), reply.reasoning]
    calls = tuple(map(_tool_call, _calls(message)))
    return ChatMessage(role, reply.content, calls, reasoning="\n\n".join(filter(None, thoughts)))


def _parts(content: str | Sequence[Record | str] | None) -> tuple[str, list[str]]:
    """Return a message's text and its pieces of reasoning."""
    if content is None or isinstance(content, str):
        return content or "", []
    if not isinstance(content, list):
        return json.dumps(content, ensure_ascii=False), []  # a tool's result that was stored unencoded
    texts, thoughts = [], []
    for part in content:
        if isinstance(part, str):
            texts.append(part)
        elif part.get("type", "text") in _TEXT_PARTS:
            texts.append(first_text(part, "text", "refusal"))
        elif part["type"] in _REASONING_PARTS:
            keys = ("summary",) if part.get("redacted") else ("reasoning", "thinking", "text")
            thoughts.append(first_text(part, *keys))
        else:
            raise InputError(
                f"a message has a part of type {part['type']!r}, which a page cannot show. "
                "Workers would judge without it, so leave such conversations out."
            )
    return "\n".join(texts), thoughts


def _calls(message: Record) -> list[Record]:
    legacy = [message["function_call"]] if message.get("function_call") else []
    return message.get("tool_calls") or legacy


def _tool_call(call: Record) -> tuple[str, str]:
    """Return a call's function and arguments. Vendors space their JSON differently, so all is written alike."""
    function = call["function"] if isinstance(call.get("function"), dict) else call
    name, arguments = first_text(function, "name", "function"), function.get("arguments", {})
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except ValueError:
            return name, arguments  # broken JSON is the model's own fault, and workers should see it
    return name, json.dumps(arguments, ensure_ascii=False, indent=2)
