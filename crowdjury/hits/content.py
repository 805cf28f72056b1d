"""Content: what an input, a reference or an output holds, and how long it takes to read, hear or watch."""

import json
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar, Self

from crowdjury.errors import InputError
from crowdjury.files.chats.messages import ChatMessage, read_messages
from crowdjury.files.chats.records import first_text

# Adults read English silently at 238 words a minute, which is about 22 characters a second. They read about 17 a
# second in Arabic or Hebrew, which leave out vowels, and 6.5 in Chinese (Brysbaert 2019, "How many words do we read
# per minute?"). Japanese and Korean are timed as Chinese is.
_CHARACTERS_A_SECOND = 22
_SLOWER_SCRIPTS = (
    (re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"), 17),
    (re.compile("[\u2e80-\ud7ff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"), 6.5),
)
_SECONDS_FOR_AN_IMAGE = 4.0


@dataclass(frozen=True, slots=True)
class Content:
    """An input, a reference or an output. The `source` of a text is its cell in the user's table, exactly as written.

    `prefill` has the spans that an output is shown with, as JSON, or is empty.
    """

    format: ClassVar[str]
    assets: ClassVar[tuple[str, ...]] = ()  # the styles and scripts that show it, in `templates/content/`
    source: str
    prefill: str = ""

    @property
    def stored(self) -> list[str]:
        """The arguments from which `content_of` makes this content again."""
        return [self.source, self.format, self.prefill] if self.prefill else [self.source, self.format]

    @property
    def cell(self) -> str:
        """The content as the user's table has it: the text, or a file's path."""
        return self.source

    @property
    def text(self) -> str:
        """The content as plain text, for tables and messages."""
        return self.cell

    @property
    def seconds(self) -> float:
        """How long it takes to read, hear or watch."""
        return reading_seconds(self.text)

    @property
    def playing_seconds(self) -> float:
        """The length of a clip, which unlike a text cannot be taken in any faster. It is 0 for all else."""
        return 0

    @property
    def file(self) -> str | None:
        """The id of the file that workers get, as `protocol.files` defines it, or None for a text."""
        return None


@dataclass(frozen=True, slots=True)
class PlainText(Content):
    format = "text"


@dataclass(frozen=True, slots=True)
class Markdown(Content):
    format = "markdown"
    assets = ("markdown",)


@dataclass(frozen=True, slots=True)
class NoInput(Content):
    """The input of an item that has none to show, as in most listening tests."""

    format = "none"

    @property
    def text(self) -> str:
        return ""


@dataclass(frozen=True, slots=True)
class Conversation(Content):
    """A JSON list of messages in OpenAI's chat format. In an output, the last assistant message is the one judged."""

    format = "conversation"
    assets = ("markdown", "conversation")

    @property
    def messages(self) -> tuple[ChatMessage, ...]:
        """The turns. Of a model's reasoning, only what the cell has under the key `reasoning` is kept."""
        return _messages(self.source)

    @property
    def text(self) -> str:
        turns = []
        for message in self.messages:
            calls = (f"{name}({arguments})" for name, arguments in message.tool_calls)
            turns.append(f"{message.role}: " + "\n".join(filter(None, [message.reasoning, message.content, *calls])))
        return "\n\n".join(turns)


@lru_cache(maxsize=256)
def _messages(source: str) -> tuple[ChatMessage, ...]:
    fault = f"{source[:60]!r} is marked as a conversation, but"
    try:
        written = json.loads(source)
        messages = read_messages(written)
    except InputError as error:
        raise InputError(f"{fault} {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{fault} is no JSON list of messages with roles.") from error
    return tuple(
        replace(message, reasoning=first_text(keys, "reasoning"))
        for message, keys in zip(messages, written, strict=True)
    )


@dataclass(frozen=True, slots=True)
class Media(Content):
    """A file. Its `source` is "PATH#FILE_ID,SECONDS", so it changes when the file does, and the unit's id with it.

    Its `text` is the path as the user wrote it. That may name a system, so no page shows it.
    """

    @classmethod
    def of(cls, path: str, file_id: str, seconds: float) -> Self:
        return cls(f"{path}#{file_id},{seconds:.3f}")

    @property
    def cell(self) -> str:
        return self.source.rpartition("#")[0]

    @property
    def file(self) -> str:
        return self.source.rpartition("#")[2].partition(",")[0]

    @property
    def playing_seconds(self) -> float:
        return float(self.source.rpartition(",")[2])

    @property
    def seconds(self) -> float:
        return self.playing_seconds


@dataclass(frozen=True, slots=True)
class Audio(Media):
    format = "audio"
    assets = ("media", "clip")


@dataclass(frozen=True, slots=True)
class Video(Media):
    format = "video"
    assets = ("media", "clip")


@dataclass(frozen=True, slots=True)
class Image(Media):
    format = "image"
    assets = ("media", "image")

    @property
    def seconds(self) -> float:
        return _SECONDS_FOR_AN_IMAGE


MEDIA_FORMATS: dict[str, type[Media]] = {kind.format: kind for kind in (Audio, Image, Video)}
FORMATS: dict[str, type[Content]] = {
    kind.format: kind for kind in (PlainText, Markdown, Conversation, Audio, Image, Video, NoInput)
}


def content_of(source: str, format: str, prefill: str = "") -> Content:
    if format not in FORMATS:
        raise InputError(f"There is no format {format[:40]!r}. Write one of {', '.join(FORMATS)}.")
    return FORMATS[format](source, prefill)


def reading_seconds(text: str) -> float:
    """Return how long an adult takes to read a text silently."""
    seconds, rest = 0.0, len(text)
    if not text.isascii():
        for script, rate in _SLOWER_SCRIPTS:
            count = len(script.findall(text))
            seconds, rest = seconds + count / rate, rest - count
    return seconds + rest / _CHARACTERS_A_SECOND
