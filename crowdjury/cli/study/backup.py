"""The commands that keep a study safe: `backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console
from crowdjury.cli.console import Json
from crowdjury.cli.study.options import Folder

app = typer.Typer()
File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, a ZIP file.")]


@app.command()
def backup(folder: Folder, file: File, json: Json = False) -> None:
    """Write a whole study into one file, even while it runs."""
    from crowdjury.api.study.backup import backup

    runs = backup(folder, file)
    if json:
        return console.say_json({"file": file, "runs": runs})
    held = f"its runs: {', '.join(runs)}" if runs else "no run yet"
    return console.say(f"Wrote {file}, with the study and {held}. It holds workers' ids and keys, so keep it private.")


@app.command()
def restore(file: File, folder: Folder, json: Json = False) -> None:
    """Unpack a backup into a new folder."""
    from crowdjury.api.study.backup import restore

    runs = restore(file, folder)
    if json:
        return console.say_json({"study": folder, "runs": runs})
    console.say(f"Restored {folder}, with its runs: {', '.join(runs) or 'none'}. See: crowdjury status {folder}")
    if "live" in runs:
        console.say("It knows nothing of later work. Go on from it only if the original is lost, and never run both.")
    return None
