"""Starting a study from the user's files."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from crowdjury.api.study.judges import check_judge_file
from crowdjury.files.tables import Source
from crowdjury.hits.creating.new_study import create_study
from crowdjury.hits.creating.sources import ReadOptions
from crowdjury.hits.study import Study
from crowdjury.hits.study_file import dotted
from crowdjury.orchestrator.plan import OWN_MARKET, check_pages, estimate
from crowdjury.progress import Tell, unheard


def init(
    folder: str | PathLike[str],
    *sources: Source,
    task: str = "accept",
    lab: bool = False,
    language: str | None = None,
    per_system: int | str | None = None,
    test_set: str | None = None,
    settings: Mapping[str, object] | None = None,
    system: Sequence[str] = (),
    inputs: Source | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    reasoning: bool = False,
    tell: Tell = unheard,
) -> Study | None:
    """Write a commented `study.toml` into `folder`, with a copy of the outputs, and return the checked study.

    `sources` are files or DataFrames of outputs, folders of audio, images or video and, for a write study, a list of
    items. `settings` holds any other keys, as `{"collect": {"way": "thrifty"}}` or `{"collect.way": "thrifty"}`, and
    a form as `{"questions": [...]}`; files that they name are copied in. `reasoning` keeps a chat model's hidden
    reasoning. Without sources, only an empty table is laid out for the user to fill, and None is returned. With `lab`
    the study is for unpaid colleagues.
    """
    chosen: dict[str, object] = {"task": task}
    if lab:
        chosen["live.recruiter"] = "lab"
    if language:
        chosen["page.language"] = language
    if test_set:
        chosen["test_set"] = test_set
    if per_system is not None:
        chosen["inputs.per_system"] = int(per_system) if str(per_system).isdecimal() else per_system
    options = ReadOptions(system, inputs, columns, encoding, reasoning)
    return create_study(Path(folder), sources, options, chosen | dotted(settings or {}), _check, tell)


def _check(study: Study) -> None:
    estimate(study)
    check_judge_file(study)
    check_pages(study, OWN_MARKET)
