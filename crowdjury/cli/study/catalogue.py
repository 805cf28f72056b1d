"""The `catalogue` command."""

from pathlib import Path
from typing import Annotated

import typer

from crowdjury.cli import console

app = typer.Typer()


@app.command()
def catalogue(
    file: Annotated[Path, typer.Argument(help="The .po file to write. One that exists keeps its translations.")],
    language: Annotated[str, typer.Option(help="Its language, such as fr or pt-BR.")],
    json: console.Json = False,
) -> None:
    """Write all that workers read into a gettext catalogue, to translate or reword."""
    from crowdjury.api import catalogue as catalogues

    written = catalogues.catalogue(file, language=language)
    if json:
        console.say_json(vars(written))
        return
    console.say(f"Wrote {file}. Of its {written.texts:,} texts, {written.untranslated:,} have no translation yet.")
    console.say(
        f'To use it, set language = "{written.language}" and catalogue = "{file.name}" in study.toml\'s [page].'
    )
