"""The folder `judges` of a study: a JSON file that describes each judge, and one SQLite file of their raw replies."""

import json
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from crowdjury.errors import InputError
from crowdjury.files.text import read_text
from crowdjury.files.writing import write_bytes, write_text
from crowdjury.hits.design import Stage
from crowdjury.judging.requests import Request
from crowdjury.models.cache import Cache, digest, open_cache
from crowdjury.models.requests import Reply

FOLDER = "judges"
_REPLIES = "replies.db"
_IF_DAMAGED = "Restore it from a backup, or move it away"


@dataclass(frozen=True)
class JudgeSetup:
    """How a judge was run. A reply is filed under all of it but `name` and `max_tokens`."""

    name: str
    identity: dict[str, str]  # of the model
    temperature: float
    max_tokens: int
    seed: int
    enforced: bool  # the model was held to the reply's schema
    wording: str  # as `wording_of` gives it
    prompts: dict[str, str]  # by the kind of unit
    crowdjury: str

    @cached_property
    def key(self) -> str:
        return digest([self.identity, float(self.temperature), self.seed, self.enforced, self.wording, self.prompts])


def wording_of(stage: Stage) -> str:
    """Return a hash of the instructions and questions, which shows whether stored replies still apply."""
    brief = stage.brief
    questions = [
        [question.about, question.prompt, question.optional, question.when, question.answer_schema()]
        + [[option.label, option.description] for option in question.options]
        + ([question.guidance] if question.guidance else [])
        for question in stage.form.questions
        if question.about != "page"
    ]
    examples = [[each.item, each.output, each.answer, each.why] for each in brief.examples]
    return digest([brief.title, brief.instructions, brief.question, examples, questions])


class Replies:
    """One judge's raw replies. Each is committed before it is read, and changed only to erase a writer."""

    def __init__(self, cache: Cache, setup: JudgeSetup) -> None:
        self._cache, self._setup = cache, setup

    def find(self, request: Request) -> Reply | None:
        """Return the latest reply. There are several only where the earlier ones were cut short."""
        attempts = self._attempts(request)
        return attempts[-1][1] if attempts else None

    def lacks(self, request: Request) -> bool:
        """Say whether to ask: there is no reply, or one that a lower limit on tokens cut short."""
        if not (attempts := self._attempts(request)):
            return True
        limit, reply = attempts[-1]
        return reply.cut_short and limit < self._setup.max_tokens

    def keep(self, request: Request, reply: Reply) -> None:
        key = self._key(request, len(self._attempts(request)))
        outputs = [digest(output.source) for output in request.unit.outputs]  # for `forget_outputs`
        self._cache.put(key, {"max_tokens": self._setup.max_tokens, "reply": asdict(reply), "outputs": outputs})

    def _attempts(self, request: Request) -> list[tuple[int, Reply]]:
        attempts: list[tuple[int, Reply]] = []
        while stored := self._cache.get(self._key(request, len(attempts))):
            attempts.append((stored["max_tokens"], Reply(**stored["reply"])))
            if not attempts[-1][1].cut_short:
                break
        return attempts

    def _key(self, request: Request, attempt: int) -> list[object]:
        return [self._setup.key, request.content_hash, attempt]


@contextmanager
def open_replies(study_folder: Path, setup: JudgeSetup) -> Iterator[Replies]:
    with open_cache(study_folder / FOLDER / _REPLIES, remedy=_IF_DAMAGED) as cache:
        yield Replies(cache, setup)


@contextmanager
def sole_use(study_folder: Path, setup: JudgeSetup) -> Iterator[None]:
    """Refuse a second command that would buy the same replies at the same time."""
    (study_folder / FOLDER).mkdir(exist_ok=True)
    try:
        lock = FileLock(study_folder / FOLDER / f".{setup.key[:16]}.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another command is having {setup.name} judge {study_folder}. Wait for it to end.") from None
    with lock:
        yield


def save_setup(study_folder: Path, setup: JudgeSetup) -> None:
    """Write a judge's description, in place of any of the same name."""
    stem = "".join(sign if sign.isascii() and sign.isalnum() else "-" for sign in setup.name[:40])
    path = study_folder / FOLDER / f"{stem}-{digest(setup.name)[:6]}.json"
    write_text(path, json.dumps(asdict(setup), indent=2, ensure_ascii=False) + "\n")


def setups(study_folder: Path) -> list[JudgeSetup]:
    """Return the study's judges, by name."""
    found = []
    for path in (study_folder / FOLDER).glob("*-??????.json"):
        try:
            found.append(JudgeSetup(**json.loads(read_text(path))))
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Delete it and run `crowdjury judge` again; the replies are kept."
            ) from error
    return sorted(found, key=lambda setup: setup.name)


def forget_outputs(study_folder: Path, texts: Collection[str]) -> None:
    """Delete every judge's replies about these outputs, which a reply may quote, and leave no trace of them.

    A reply that does not record which outputs it is about is deleted too.
    """
    path, erased = study_folder / FOLDER / _REPLIES, {digest(text) for text in texts}
    if not erased or not path.is_file():
        return
    with open_cache(path, remedy=_IF_DAMAGED) as cache:
        cache.forget(lambda stored: "outputs" not in stored or not erased.isdisjoint(stored["outputs"]))


def copy_judges(study_folder: Path, destination: Path) -> None:
    """Copy the descriptions and replies into another study folder, whole even while a model is answering."""
    source, target = study_folder / FOLDER, destination / FOLDER
    for path in source.glob("*-??????.json"):
        write_bytes(target / path.name, path.read_bytes())
    if (source / _REPLIES).is_file():
        target.mkdir(exist_ok=True)
        with (
            closing(sqlite3.connect(source / _REPLIES, timeout=60)) as old,
            closing(sqlite3.connect(target / _REPLIES)) as new,
        ):
            old.backup(new)
