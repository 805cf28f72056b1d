"""The hidden reference and the anchors of a MUSHRA test (ITU-R BS.1534-3, section 5.1)."""

from collections.abc import Collection
from dataclasses import replace

from crowdjury.errors import StudyError
from crowdjury.files.media.conditions import is_anchor, usual_reference
from crowdjury.hits.content import Media
from crowdjury.hits.items import Item, Output
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.settings import Inputs


def anchor_name(hertz: int) -> str:
    return f"anchor_{hertz}"


def suited_conditions(systems: Collection[str]) -> dict[str, str | list[int]]:
    """Return the settings that make use of a reference and anchors that are among the user's systems."""
    suited: dict[str, str | list[int]] = {}
    if reference := usual_reference(systems):
        suited["inputs.hidden_reference"] = reference
    if any(map(is_anchor, systems)):
        suited["inputs.anchors"] = []
    return suited


def with_conditions(item: Item, inputs: Inputs, media: MediaFolder, where: str) -> Item:
    """Return the item with a labelled and a hidden reference, of which the user gave one or both, and its anchors."""
    name, given = inputs.hidden_reference or "", item.by_system()
    hidden = given[name][0].content if name in given else None
    reference = item.reference or hidden
    if reference is None:
        raise StudyError(
            f"{where}: {item.name[:60]!r} has no reference. Add a column reference, or name the system that is the "
            f"reference with inputs.hidden_reference (--set inputs.hidden_reference=NAME): {', '.join(given)}."
        )
    if not isinstance(reference, Media):
        raise StudyError(f"{where}: the reference of {item.name[:60]!r} is a text, and a hidden one must be a file.")
    copy, added = media.as_output(reference, where), []
    if hidden is None:
        added.append(Output(name, 1, copy))
    elif hidden.file != copy.file:
        raise StudyError(
            f"{where}: {hidden.cell} is to be the hidden reference, but differs from the reference {reference.cell}. "
            "Correct one of them, or set inputs.hidden_reference to a new name."
        )
    for hertz in inputs.anchors:
        if (anchor := anchor_name(hertz)) not in given:
            added.append(Output(anchor, 1, media.as_output(reference, where, low_pass=hertz)))
    return replace(item, reference=media.as_reference(reference, where), outputs=(*item.outputs, *added))
