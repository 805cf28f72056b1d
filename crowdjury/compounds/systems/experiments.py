"""Train the paper's systems and draw their paraphrases, from the user's files to a table of outputs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from crowdjury.compounds.provenance import check_destination, fingerprint, write_outputs, write_settings
from crowdjury.compounds.systems.few_shot import draw_examples, prompt
from crowdjury.compounds.systems.generation import Sampler, generate
from crowdjury.compounds.systems.samplers import endpoint_sampler, local_sampler
from crowdjury.compounds.systems.training import Schedule, fine_tune, stopped_improving
from crowdjury.errors import InputError
from crowdjury.files.outputs import read_items, read_references
from crowdjury.files.tables import HeaderError, Source, source_name
from crowdjury.models import local
from crowdjury.models.cache import DEFAULT_FILE, open_cache
from crowdjury.models.requests import Decoding, check_jobs
from crowdjury.progress import Progress, silent

_MOST_PER_COMPOUND = 10_000


@dataclass(frozen=True)
class Trained:
    """The result of `train`."""

    losses: list[float]  # on the validation set: before training, then after each epoch
    best_epoch: int  # the one whose model is kept
    converged: bool  # False if it was still improving at `max_epochs`


@dataclass(frozen=True)
class Generated:
    """The result of `t5` or `few_shot`."""

    outputs: pd.DataFrame  # item, system, output
    settings: dict[str, object]
    requests: int  # made in this run
    cached: int  # answered from the cache
    notes: tuple[str, ...]


def train(
    examples: Source,
    dev: Source,
    folder: str | Path,
    *,
    model: str = "google-t5/t5-large",
    learning_rate: float = 5e-5,
    batch_size: int = 16,
    max_epochs: int = 20,
    seed: int = 0,
    device: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Trained:
    """Fine-tune `model` until the loss on `dev` stops improving, and keep the best epoch in `folder`.

    The same call continues an interrupted run, or one that `max_epochs` cut short.
    """
    if not (0 < learning_rate < 1 and batch_size >= 1 and max_epochs >= 1):
        raise InputError("Give --learning-rate between 0 and 1, and --batch-size and --max-epochs from 1.")
    folder, schedule = Path(folder), Schedule(learning_rate, batch_size, seed)
    training, validation = (_paraphrases(source, encoding) for source in (examples, dev))
    settings = {"model": model, "optimizer": "Adafactor", **asdict(schedule)}
    settings |= {"train_sha256": fingerprint(training), "dev_sha256": fingerprint(validation)}
    record = folder / "training.json"
    _check_same_run(record, settings)
    network, tokenizer = local.load(model, device, only_seq2seq=True)
    write_settings(record, settings)
    losses = fine_tune(
        network, tokenizer, training, validation, folder, schedule, max_epochs=max_epochs, progress=progress
    )
    converged = stopped_improving(losses)
    epochs = len(losses) - 1
    trained = Trained(losses, max(1, epochs - 1) if converged else epochs, converged)
    write_settings(record, settings | asdict(trained))
    return trained


def t5(
    compounds: Source,
    out: str | Path,
    *,
    model: str | Path,
    outputs: int | None = None,
    system: str | None = None,
    top_p: float = 0.9,
    temperature: float = 0.7,
    max_tokens: int = 64,
    seed: int = 0,
    device: str | None = None,
    cache: str | Path | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Generated:
    """Sample paraphrases from the model that `train` made: `outputs` for each compound, or one per reference."""
    wanted = _wanted(compounds, outputs, encoding)
    sampler = local_sampler(str(model), Decoding(top_p, temperature, max_tokens), device, only_seq2seq=True)
    settings = _settings("t5", str(model), system, outputs)
    return _generate_file(sampler, wanted, str, settings, Path(out), seed, cache, progress)


def few_shot(
    compounds: Source,
    out: str | Path,
    *,
    examples: Source,
    model: str,
    base_url: str | None = None,
    completions: bool = False,
    shots: int = 10,
    outputs: int | None = None,
    system: str | None = None,
    top_p: float = 1.0,
    temperature: float = 1.0,
    max_tokens: int = 64,
    seed: int = 0,
    jobs: int = 4,
    device: str | None = None,
    cache: str | Path | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> Generated:
    """Prompt a model with random `examples`: at the OpenAI-compatible `base_url`, or else on this machine.

    An endpoint gets the prompt as a conversation, or as plain text with `completions`. Every reply is kept in `cache`
    (default: crowdjury-cache.db beside `out`) and never asked for again.
    """
    wanted, decoding = _wanted(compounds, outputs, encoding), Decoding(top_p, temperature, max_tokens)
    ask = partial(prompt, draw_examples(_paraphrases(examples, encoding), shots, seed), shots)
    check_jobs(jobs)
    if base_url is None:
        sampler = local_sampler(model, decoding, device, only_seq2seq=False)
    else:
        sampler = endpoint_sampler(base_url, model, decoding, completions=completions, jobs=jobs)
    settings = _settings("few-shot", model, system, outputs) | {"shots": shots, "prompt": ask("<compound>")}
    return _generate_file(sampler, wanted, ask, settings, Path(out), seed, cache, progress)


def _settings(generator: str, model: str, system: str | None, outputs: int | None) -> dict[str, object]:
    system = system or Path(model).absolute().name
    return {"generator": generator, "model": model, "system": system, "outputs": outputs or "one per reference"}


def _generate_file(
    sampler: Sampler,
    wanted: Mapping[str, int],
    ask: Callable[[str], str],
    settings: dict[str, object],
    out: Path,
    seed: int,
    cache: str | Path | None,
    progress: Progress,
) -> Generated:
    check_destination(out)
    with open_cache(Path(cache or out.parent / DEFAULT_FILE)) as kept:
        texts = generate(sampler, wanted, ask, seed=seed, cache=kept, progress=progress)
    rows = [(item, settings["system"], text) for item, own in texts.items() for text in own]
    outputs = pd.DataFrame(rows, columns=["item", "system", "output"])
    settings = {**settings, **sampler.settings, "seed": seed}
    write_outputs(out, outputs, settings)
    never_varied = len(outputs) > len(texts) and len(outputs.drop_duplicates()) == len(texts)
    notes = []
    if never_varied and settings["temperature"] != 0:
        notes.append("Each compound got the same text every time. The server may be set to ignore the temperature.")
    return Generated(outputs, settings, kept.computed, kept.reused, tuple(notes))


def _wanted(compounds: Source, outputs: int | None, encoding: str | None) -> dict[str, int]:
    """Return how many paraphrases to draw for each compound."""
    items = read_items(compounds, encoding=encoding)["item"]
    if outputs is not None:
        if not 1 <= outputs <= _MOST_PER_COMPOUND:
            raise InputError(f"--outputs must be from 1 to {_MOST_PER_COMPOUND:,}, not {outputs}.")
        return dict.fromkeys(items, outputs)
    try:
        counts = read_references(compounds, encoding=encoding)["item"].value_counts()
    except HeaderError:
        counts = pd.Series()
    if bare := [item for item in items if item not in counts]:
        raise InputError(
            f"{source_name(compounds)} has no reference for {bare[0]!r}. Say how many you want, as --outputs 5."
        )
    return {item: int(counts[item]) for item in items}


def _paraphrases(source: Source, encoding: str | None) -> pd.DataFrame:
    paraphrases = read_references(source, encoding=encoding)
    # A text file without a header is read as references alone, whose items are line numbers.
    if paraphrases["item"].str.isdigit().all():
        raise InputError(
            f"{source_name(source)} holds no compound with a paraphrase. Give it the columns nc and paraphrase."
        )
    return paraphrases


def _check_same_run(record: Path, settings: Mapping[str, object]) -> None:
    folder = record.parent
    if not folder.exists() or not any(folder.iterdir()):
        return
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except (FileNotFoundError, TypeError, ValueError):
        raise InputError(f"{folder} holds other files than a training run's. Name a new folder.") from None
    if changed := [key for key, value in settings.items() if earlier.get(key) != value]:
        raise InputError(f"{folder} holds a run with another {', '.join(changed)}. Go back, or name a new folder.")
