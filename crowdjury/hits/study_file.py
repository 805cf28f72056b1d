"""Reading and writing `study.toml`."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crowdjury.errors import InputError
from crowdjury.files.text import read_text
from crowdjury.hits.presets.tasks import PRESETS
from crowdjury.hits.questions import KINDS
from crowdjury.hits.settings import Settings
from crowdjury.hits.wording import Example
from crowdjury.wording import did_you_mean

NAME = "study.toml"
_OWN_FORM = f"""# To ask your own questions in place of the preset's, list them. The kinds are {", ".join(KINDS)}.
# [[questions]]
# name = "correct"
# kind = "yes_no"
# prompt = "Is the response correct?"
#
# [[questions]]
# name = "why"
# kind = "text"
# prompt = "What is wrong with it?"
# when = {{ correct = "no" }}"""


def read_settings(folder: Path) -> Settings:
    path = folder / NAME
    if not path.is_file():
        raise InputError(f"{folder} holds no {NAME}. Start a study with: crowdjury init {folder} OUTPUTS.csv")
    try:
        given = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return validate(given, where=str(path))


def validate(given: Mapping[str, Any], *, where: str) -> Settings:
    try:
        return Settings.model_validate(dict(given))
    except ValidationError as error:
        raise InputError("\n".join(f"{where}: {_explain(fault)}" for fault in error.errors()[:5])) from None


def dotted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Name each table's keys in full, as `pay.cap`. A key that is already named so stays as it is."""
    flat = {}
    for name, value in settings.items():
        is_table = isinstance(value, Mapping) and "." not in name
        flat.update({f"{name}.{key}": entry for key, entry in value.items()} if is_table else {name: value})
    return flat


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Undo `dotted`."""
    settings: dict[str, Any] = {}
    for name, value in flat.items():
        table, _, key = name.partition(".")
        if not key:
            settings[table] = value
        elif isinstance(settings.setdefault(table, {}), dict):
            settings[table][key] = value
        else:
            raise InputError(f"There is no key {name}: {table} is not a table.")
    return settings


def tables() -> Iterator[tuple[str, type[BaseModel]]]:
    """Yield each table of the file with its model, the nameless top one first."""
    yield "", Settings
    for name, field in Settings.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield name, field.annotation


def write_settings(settings: Settings) -> str:
    """Return the text of a study file with every key that applies to its task, each under its comment."""
    lines = ["# A crowdjury study. The first publish on a target freezes its design there.", ""]
    values = settings.model_dump(mode="json")
    for table, model in tables():
        keys = {key: field for key, field in model.model_fields.items() if settings.applies(table, key)}
        if table == "pairwise" and settings.questions and "pair" in settings.form.subjects:
            del keys["ties"]  # the question has its own
        elif not keys or _is_for_another_task(table, settings):
            continue
        if table:
            lines += ["", f"# {model.__doc__}", f"[{table}]"]
        for key, field in keys.items():
            if field.is_required():
                continue
            value = values[table][key] if table else values[key]
            lines.append(f"# {field.description}")
            if value is None and field.examples:
                lines.append(f"# {key} = {toml_value(field.examples[0])}")
            else:
                lines += _assignments(key, value)
    for question in settings.questions:
        given = question.model_dump(mode="json", exclude_unset=True)
        lines += ["", "[[questions]]", *(f"{key} = {toml_value(value)}" for key, value in given.items())]
    if not settings.questions:
        lines += ["", _OWN_FORM]
    return "\n".join(lines) + "\n"


def _is_for_another_task(table: str, settings: Settings) -> bool:
    if table == "write":
        return not settings.preset.writing
    return table != settings.preset.table and any(preset.table == table for preset in PRESETS.values())


def _assignments(key: str, value: object) -> list[str]:
    """Write a key. A table that is too long for one line gets a dotted key for each of its entries."""
    line = f"{key} = {toml_value(value)}"
    if isinstance(value, dict) and len(line) > 120:
        return [f"{key}.{_toml_key(name)} = {toml_value(entry)}" for name, entry in value.items()]
    return [line]


def toml_value(value: object) -> str:
    """Write a value inline, so that the keys after it stay in their table."""
    if isinstance(value, dict):
        pairs = (f"{_toml_key(name)} = {toml_value(entry)}" for name, entry in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        if value and isinstance(value[0], dict):
            return "[\n" + "".join(f"    {toml_value(entry)},\n" for entry in value) + "]"
        return f"[{', '.join(map(toml_value, value))}]"
    return tomli_w.dumps({"v": value}, multiline_strings=True).removeprefix("v = ").removesuffix("\n")


def _toml_key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _explain(fault: ErrorDetails) -> str:
    parts = (part + 1 if isinstance(part, int) else part for part in fault["loc"])  # people count from 1
    key = ".".join(str(part) for part in parts if part not in ("str", "literal[False]"))
    if fault["type"] != "extra_forbidden":
        return f"{key + ': ' if key else ''}{fault['msg'].removeprefix('Value error, ')}"
    known = [f"{table}.{name}".lstrip(".") for table, model in tables() for name in model.model_fields]
    within, _, last = key.rpartition(".")
    if ".examples." in key:
        known += [f"{within}.{name}" for name in Example.model_fields]
    if key.startswith("questions."):
        if kinds := [name for name, kind in KINDS.items() if last in kind.model_fields]:
            return f"{key}: only a question of kind {' or '.join(kinds)} has this key."
        known += [f"{within}.{name}" for kind in KINDS.values() for name in kind.model_fields]
    if misplaced := [name for name in known if name.rpartition(".")[2] == last]:
        return f"there is no key {key}. Did you mean {' or '.join(misplaced)}?"
    return f"there is no key {key}.{did_you_mean(key, known)}"
