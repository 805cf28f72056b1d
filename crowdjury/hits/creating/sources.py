"""Reading the files and folders that `init` and `add` are given, and choosing the settings that suit them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from crowdjury.files.chats.plain_tables import looks_like_ids
from crowdjury.files.chats.reading import read_chats
from crowdjury.files.formats.line_files import is_aligned_folder
from crowdjury.files.media.paths import format_of, is_media_folder, media_cells, read_folders, read_input_folder
from crowdjury.files.outputs import read_items, read_outputs, source_names
from crowdjury.files.tables import HeaderError, Source, read_table, source_name
from crowdjury.files.writing import write_table
from crowdjury.hits import study_file
from crowdjury.hits.item_tables import ITEM_COLUMNS, OUTPUT_COLUMNS, item_columns
from crowdjury.hits.media.folder import MediaFolder
from crowdjury.hits.media.importing import import_table
from crowdjury.hits.media.mushra import suited_conditions
from crowdjury.hits.presets.compounds import NOUN_COMPOUNDS
from crowdjury.hits.settings import Settings
from crowdjury.progress import Tell

_LONGEST_PARAPHRASE = 100  # characters, at the median
_ROWS_TO_JUDGE_BY = 1000


@dataclass(frozen=True)
class ReadOptions:
    """How the user's files are to be read. `read_outputs` and `read_chats` describe each option."""

    system: Sequence[str] = ()
    inputs: Source | None = None
    columns: Mapping[str, str] | None = None
    encoding: str | None = None
    reasoning: bool = False
    items: Sequence[str] = ()


def describe_sources(sources: Sequence[Source]) -> str:
    return ", ".join(map(source_name, sources))


def read_sources(
    sources: Sequence[Source], options: ReadOptions, draft: Settings, media: MediaFolder, tell: Tell
) -> tuple[dict[str, pd.DataFrame], dict[str, object]]:
    """Return the tables `outputs` and `items`, where there are any, and the settings that suit them.

    The audio, images and video that they name are copied into `media`.
    """
    if not sources:
        name, columns = ("items", ["item"]) if _takes_items(draft) else ("outputs", ["item", "system", "output"])
        return {name: pd.DataFrame(columns=columns)}, {}
    where, folders = describe_sources(sources), [Path(str(source)) for source in sources if is_media_folder(source)]
    if not folders and (chats := _read_chats(sources, options, tell)) is not None:
        suited = {"inputs.format": "markdown", "page.show_reference": "reference" in chats}
        return {"outputs": chats}, suited | _per_system(chats, draft)

    sources = [source for source in sources if isinstance(source, pd.DataFrame) or Path(source) not in folders]
    bases = _folders_of_sources(sources)
    if folders and _takes_items(draft) and not sources:
        sources = [read_input_folder(folder.resolve()) for folder in folders]
        bases |= {str(folder): folder.resolve().parent for folder in folders}
    elif folders:
        found = read_folders(folders)
        sources, bases = [*sources, found.outputs], bases | found.bases
        if options.inputs is None:
            options = replace(options, inputs=found.inputs)
    if options.inputs is not None and not isinstance(options.inputs, pd.DataFrame):
        inputs = Path(options.inputs).resolve()
        bases[str(inputs)] = inputs.parent
        if inputs.is_dir():
            options = replace(options, inputs=read_input_folder(inputs))
    tables = {
        name: _kept_columns(import_table(table, media, bases, where))
        for name, table in _read_tables(sources, options, draft).items()
    }
    suited = _suited_to_texts(tables, draft)
    if "outputs" in tables:
        suited |= _suited_to_media(tables["outputs"], draft, media, where, named_by_files=bool(folders))
    if any("reference" in table for table in tables.values()) and not draft.page.show_reference:
        tell("Workers do not see the column reference. To show it, set page.show_reference = true.")
    return tables, suited


def exact_copy(stem: Path, table: pd.DataFrame) -> Path:
    """Write a table as CSV, which people can edit, unless that would not read back as it is."""
    path = write_table(stem.with_suffix(".csv"), table)
    if table.empty:
        return path
    read = read_outputs if "output" in table else read_items
    again = read(path, optional=OUTPUT_COLUMNS, others=True)
    texts = table.columns.intersection(["item", "output", "input", "reference"])
    same = len(again) == len(table) and all(again[name].tolist() == table[name].tolist() for name in texts)
    return path if same else write_table(stem.with_suffix(".jsonl"), table)


def _takes_items(draft: Settings) -> bool:
    return draft.preset.writing or draft.form.subjects == {"item"}


def _folders_of_sources(sources: Sequence[Source]) -> dict[str, Path]:
    """Return the folder that each file lies in, by the name that it would have as a system."""
    named = zip(source_names(sources), sources, strict=True)
    return {name: Path(source).absolute().parent for name, source in named if not isinstance(source, pd.DataFrame)}


def _read_chats(sources: Sequence[Source], options: ReadOptions, tell: Tell) -> pd.DataFrame | None:
    if options.columns or options.system or any(is_aligned_folder(source_name(s)) for s in sources):
        return None
    chats = read_chats(
        sources, inputs=options.inputs, reasoning=options.reasoning, encoding=options.encoding, notify=tell
    )
    # The turns of one chat are alike, as the segments of a document are.
    return None if chats is None else chats.rename(columns={"question_id": "document"})


def _read_tables(sources: Sequence[Source], options: ReadOptions, draft: Settings) -> dict[str, pd.DataFrame]:
    columns, encoding = options.columns, options.encoding
    lists, of_outputs, tables = [], [], {}
    for source in sources:
        if _takes_items(draft) and not _has_outputs(source, options):
            lists.append(read_items(source, optional=ITEM_COLUMNS, others=True, columns=columns, encoding=encoding))
        else:
            of_outputs.append(source)
    if of_outputs:
        tables["outputs"] = read_outputs(
            of_outputs,
            system=options.system,
            inputs=options.inputs,
            optional=OUTPUT_COLUMNS,
            others=True,
            columns=columns,
            encoding=encoding,
            items=options.items,
        )
    if lists:
        tables["items"] = pd.concat(lists).drop_duplicates("item").fillna("")
    return tables


def _has_outputs(source: Source, options: ReadOptions) -> bool:
    try:
        table = read_table(source, ["output"], others=True, columns=options.columns, encoding=options.encoding)
    except HeaderError:
        return False
    return len(table.frame.columns) > 1


def _kept_columns(table: pd.DataFrame) -> pd.DataFrame:
    return table.filter(dict.fromkeys(["item", "system", "output", "input", *OUTPUT_COLUMNS, *item_columns(table)]))


def _suited_to_texts(tables: Mapping[str, pd.DataFrame], draft: Settings) -> dict[str, object]:
    suited = _per_system(tables.get("outputs"), draft)
    if draft.task in ("accept", "write") and not draft.questions and _are_compounds(tables):
        suited |= study_file.dotted(NOUN_COMPOUNDS)
    if draft.page.holds != "document" and any("document" in table and "input" in table for table in tables.values()):
        suited["page.show_document"] = True
    return suited


def _suited_to_media(
    outputs: pd.DataFrame, draft: Settings, media: MediaFolder, where: str, *, named_by_files: bool
) -> dict[str, object]:
    """Return the settings for outputs that are files. An input that is only an id or a file's name is not shown."""
    columns = media_cells(outputs, media.holds, where)
    if "output" not in columns:
        return {}
    suited: dict[str, object] = {}
    names = outputs["item"].unique().tolist()
    if "input" not in outputs and (named_by_files or looks_like_ids(names) or all(map(format_of, names))):
        suited["page.show_input"] = False
    if draft.inputs.hidden_reference:
        suited |= suited_conditions(outputs["system"].unique().tolist())
    return suited


def _are_compounds(tables: Mapping[str, pd.DataFrame]) -> bool:
    """Whether nearly every item is two words and, where there are outputs, most are short and use one of the two."""
    first = (tables["items"] if "items" in tables else tables["outputs"]).head(_ROWS_TO_JUDGE_BY)
    if "input" in first or first["item"].str.fullmatch(r"[^\W\d][\w'-]+ [^\W\d][\w'-]+").mean() < 0.9:
        return False
    if "outputs" not in tables:
        return True
    outputs = tables["outputs"].head(_ROWS_TO_JUDGE_BY)
    rows = [(item, text) for item, text in outputs[["item", "output"]].to_numpy() if not format_of(text)]
    using = sum(any(word in text.lower() for word in item.lower().split()) for item, text in rows)
    return using * 2 >= len(outputs) and outputs["output"].str.len().median() <= _LONGEST_PARAPHRASE


def _per_system(outputs: pd.DataFrame | None, draft: Settings) -> dict[str, object]:
    """Return a lower `inputs.per_system` where every system gave every item the same, smaller number of outputs."""
    counts = set() if outputs is None else set(outputs.groupby(["item", "system"]).size())
    if len(counts) != 1 or draft.inputs.per_system == "all":
        return {}
    return {"inputs.per_system": min(draft.inputs.per_system, *counts)}
