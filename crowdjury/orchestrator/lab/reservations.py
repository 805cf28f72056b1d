"""Taking a colleague's name out of `lab.only`, in the study file and in a run's frozen copy of it."""

from collections.abc import Iterable, MutableSequence
from pathlib import Path

import tomlkit

from crowdjury.files.text import read_text
from crowdjury.files.writing import write_text
from crowdjury.hits import study_file
from crowdjury.hits.design import Design
from crowdjury.orchestrator.store.run import Store

ERASED_NAME = "(erased)"  # it stands where the name did, so that the items stay kept from everyone else


def erase_from_study_file(folder: Path, name: str) -> None:
    """Rewrite the study file without the name, and with its comments and layout as they were."""
    path = folder / study_file.NAME
    study_file.read_settings(folder)  # a faulty file is refused with the usual message
    document = tomlkit.parse(read_text(path))
    if _replace((reservation["people"] for reservation in document.get("lab", {}).get("only", ())), name):
        write_text(path, tomlkit.dumps(document))


def erase_from_design(store: Store, name: str) -> None:
    design = store.design.to_json()
    if _replace((reservation["people"] for reservation in design["settings"]["lab"]["only"]), name):
        store.replace_design(Design.from_json(design))


def _replace(lists: Iterable[MutableSequence[str]], name: str) -> bool:
    """Replace the name in each list of people, and say whether it was in any."""
    found = False
    for people in lists:
        for place, person in enumerate(people):
            if person.strip().casefold() == name.casefold():
                people[place] = ERASED_NAME
                found = True
    return found
