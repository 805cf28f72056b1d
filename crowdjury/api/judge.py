"""Having a language model answer a study's form."""

from os import PathLike
from pathlib import Path

from crowdjury.api.study.collection.recruiting import books_of
from crowdjury.confirmation import Confirm
from crowdjury.errors import InputError, StudyError
from crowdjury.files.writing import spare_inputs, write_table
from crowdjury.hits.study import Study, load_study
from crowdjury.judging.asking import Judged, RequestSettings, judge_study
from crowdjury.judging.gathering import written_texts
from crowdjury.judging.requests import RunContents
from crowdjury.models.endpoint import Endpoint
from crowdjury.models.local import LocalModel
from crowdjury.models.requests import ChatModel, Decoding, check_jobs
from crowdjury.orchestrator.record.history import record_of
from crowdjury.orchestrator.store.units import stored_comparisons
from crowdjury.orchestrator.targets import open_run
from crowdjury.progress import Progress, silent

_IF_REFUSED = (
    "If the server takes no JSON schema, pass --no-schema. A model that reasons may take only --temperature 1."
)


def judge(
    folder: str | PathLike[str],
    *,
    model: str,
    base_url: str | None = None,
    name: str | None = None,
    limit: int | None = None,
    temperature: float = 0.0,
    max_tokens: int = 1024,
    seed: int = 0,
    schema: bool = True,
    jobs: int = 4,
    device: str | None = None,
    out: str | PathLike[str] | None = None,
    confirm: Confirm = False,
    progress: Progress = silent,
) -> Judged:
    """Put the study's form to `model`: at the OpenAI-compatible `base_url`, or else on this machine.

    Nothing is sent until `confirm` agrees to the quote. Replies are kept in the study's folder and never asked for
    again, and `report` compares them with people's votes under `name`. `limit` stops after that many items.
    Without `schema`, the reply's format is only described to the model. `out` is a table to write the answers to.
    """
    check_jobs(jobs)
    decoding, study = Decoding(1.0, temperature, max_tokens), load_study(Path(folder))
    if not name:
        name = model if base_url else Path(model).absolute().name
    if not (model.strip() and name.strip() and name.isprintable()):
        raise InputError("--model and --name must each be one line of text.")
    spare_inputs(out, [study.folder / file for file in ("study.toml", *study.settings.files.values())])
    client: ChatModel = LocalModel(model, device)
    if base_url is not None:
        client = Endpoint(base_url, model, if_refused=_IF_REFUSED)
    asking = RequestSettings(name, client, decoding, seed, schema, 1 if base_url is None else jobs)
    judged = judge_study(study, asking, run=_run_contents(study), limit=limit, confirm=confirm, progress=progress)
    if out:
        write_table(out, judged.answers)
    return judged


def _run_contents(study: Study) -> RunContents:
    """Return what the study's run adds to its files, if it has a run: the live one, or else the latest."""
    try:
        store = open_run(study.folder, read_only=True)
    except StudyError:
        return RunContents()
    with store:
        written = None
        if study.settings.preset.writing:
            written = written_texts(record_of(store, recruitment=books_of(store), worker_ids=False))
        return RunContents(written, stored_comparisons(store))
