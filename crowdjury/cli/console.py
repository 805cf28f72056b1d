"""What every command shares: results on stdout; progress, notes and questions on stderr."""

import dataclasses
import json
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from crowdjury.errors import InputError
from crowdjury.money import Money
from crowdjury.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Agree to the cost without being asked.")]
Encoding = Annotated[str | None, typer.Option(help="The files' text encoding, such as cp1252. Default: detected.")]

_PLAIN_PROGRESS_SECONDS = 5
# Text from workers and files must not steer the terminal.
_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def say(text: str = "") -> None:
    """Print a result."""
    typer.echo(text.translate(_CONTROLS))


def note(text: str) -> None:
    """Print a remark that is not part of the result."""
    typer.echo(text.translate(_CONTROLS), err=True)


def say_json(result: Mapping[str, object]) -> None:
    """Print strict JSON: money as a decimal string, a DataFrame as a list of rows, a missing number as null."""
    typer.echo(json.dumps(_plain(result), indent=2, allow_nan=False))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    from crowdjury.files.formats.aligned import aligned

    say("\n".join(aligned(header, rows, left=left)))


def asking(*, yes: bool) -> Callable[[str], bool]:
    """Return a function that shows a quote and asks whether to go on."""

    def ask(quote: str) -> bool:
        note(quote)
        confirm("Go on?", yes=yes)
        return True

    return ask


def confirm(question: str, *, yes: bool) -> None:
    """Return only if the user agrees, now or by `--yes`."""
    try:
        agreed = yes or typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise InputError("Not confirmed, so nothing was done. Pass --yes to agree without being asked.")


@contextmanager
def progress() -> Iterator[Progress]:
    """Show progress as bars on a terminal, and as an occasional line in a log."""
    if not sys.stderr.isatty():
        shown = time.monotonic()

        def line(what: str, done: int, total: int | None) -> None:
            nonlocal shown
            if time.monotonic() - shown >= _PLAIN_PROGRESS_SECONDS:
                shown = time.monotonic()
                note(f"{what}: {done:,}" + (f" of {total:,}" if total else ""))

        yield line
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.MofNCompleteColumn())
    display = bars.Progress(*columns, bars.TimeElapsedColumn(), console=Console(stderr=True), transient=True)
    tasks: dict[str, bars.TaskID] = {}

    def bar(what: str, done: int, total: int | None) -> None:
        if what not in tasks:
            display.start()  # only now, so that a question asked before the work begins stays readable
            tasks[what] = display.add_task(what, total=total)
        display.update(tasks[what], completed=done, total=total)

    try:
        yield bar
    finally:
        if tasks:
            display.stop()


def _plain(value: Any) -> object:
    """Return a value as JSON holds it. NumPy and pandas are slow to import, so attributes tell their types."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, Money):
        return str(value.amount)
    if hasattr(value, "columns"):
        return _plain(value.astype(object).where(value.notna(), None).to_dict("records"))
    if dataclasses.is_dataclass(value):
        return _plain({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)
