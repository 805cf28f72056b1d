"""Count phrases in a whole corpus: shard by shard, on every core or on a Dask cluster, keeping what is finished."""

import hashlib
import json
import logging
import signal
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from crowdjury import __version__
from crowdjury.errors import InputError, ServiceError
from crowdjury.extras import require
from crowdjury.metrics.overlap.corpus import Shard, blocks, shards, with_progress
from crowdjury.metrics.overlap.phrases import PhraseCounter, PhraseCounts, words
from crowdjury.progress import Progress, silent

_PARALLEL_FROM_BYTES = 16 << 20  # below this, starting processes takes longer than counting
_CONNECT_SECONDS = 10

CountedShards = Iterator[tuple[Shard, PhraseCounts]]


@dataclass(frozen=True)
class CorpusCounts:
    """How often each phrase occurs, and in how much text."""

    occurrences: dict[str, int]
    documents: int
    words: int
    unreadable: int  # characters that were not valid UTF-8; each parts two words
    shards: int
    resumed: int  # shards whose counts an earlier run had kept


def count_phrases(
    phrases: Iterable[str],
    sources: Iterable[str | Path],
    *,
    field: str = "text",
    document: str = "line",
    jobs: int | None = None,
    scheduler: str | None = None,
    resume: Path | None = None,
    progress: Progress = silent,
) -> CorpusCounts:
    """Count every occurrence of each phrase within a document, ignoring case and punctuation.

    The work goes to `jobs` processes (default: one per core), or to the workers of the Dask `scheduler`. The folder
    `resume` keeps each finished shard's counts; they are used again only for the same phrases and unchanged file.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {jobs}. Leave it out to use every core.")
    folded = {phrase: " ".join(words(phrase)) for phrase in phrases}
    wanted = sorted(set(folded.values()) - {""})
    if not wanted:
        raise InputError("There is nothing to count: no phrase holds a word.")
    listing = "\n".join(wanted)  # one string is quick to hash, and to send to a worker
    parts = shards(sources, field=field, document=document)
    checkpoints = _checkpoint_files(resume, listing, parts) if resume else {}

    total, waiting = PhraseCounts(Counter()), []
    for shard in parts:
        if earlier := _load(checkpoints.get(shard)):
            total.add(earlier)
        else:
            waiting.append(shard)
    for shard, counts in _count_shards(listing, waiting, jobs, scheduler, progress):
        total.add(counts)
        if shard in checkpoints:
            checkpoints[shard].write_text(json.dumps(vars(counts)), encoding="utf-8")

    places = {phrase: place for place, phrase in enumerate(wanted)}
    occurrences = {phrase: total.found[places[key]] if key else 0 for phrase, key in folded.items()}
    return CorpusCounts(
        occurrences, total.documents, total.words, total.unreadable, len(parts), len(parts) - len(waiting)
    )


def _checkpoint_files(folder: Path, listing: str, parts: list[Shard]) -> dict[Shard, Path]:
    folder.mkdir(parents=True, exist_ok=True)
    job = hashlib.sha256(f"{__version__}\n{listing}".encode()).hexdigest()
    keys = {shard: f"{job} {shard!r} {shard.path.stat().st_mtime_ns}" for shard in parts}
    return {shard: folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json" for shard, key in keys.items()}


def _load(path: Path | None) -> PhraseCounts | None:
    if path is None or not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
    except ValueError:  # the run that wrote it was killed halfway
        return None
    found = Counter({int(place): times for place, times in stored.pop("found").items()})
    return PhraseCounts(found, **stored)


def _count_shards(
    listing: str, parts: list[Shard], jobs: int | None, scheduler: str | None, progress: Progress
) -> CountedShards:
    size = sum(shard.size for shard in parts)
    one_process = jobs == 1 or len(parts) == 1 or (jobs is None and size < _PARALLEL_FROM_BYTES)
    if not parts or (one_process and not scheduler):
        for shard, advance in with_progress(parts, progress):
            yield shard, _counter(listing).count(blocks(shard, advance))
        return
    done = 0
    progress("Corpus, MB", 0, size // 10**6)
    counted = _on_cluster(listing, parts, scheduler) if scheduler else _on_cores(listing, parts, jobs)
    for shard, counts in counted:
        yield shard, counts
        done += shard.size
        progress("Corpus, MB", done // 10**6, size // 10**6)


def _on_cores(listing: str, parts: list[Shard], jobs: int | None) -> CountedShards:
    # Unlike the standard library's pool, joblib's needs no `__main__` guard in the caller's script.
    from joblib import Parallel, cpu_count, delayed

    # Ctrl-C reaches the workers too. They leave it to this process, which ends them.
    ignore_ctrl_c = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    pool = Parallel(n_jobs=min(jobs or cpu_count(), len(parts)), return_as="generator_unordered", **ignore_ctrl_c)
    return pool(delayed(_count)(listing, shard) for shard in parts)


def _on_cluster(listing: str, parts: list[Shard], scheduler: str) -> CountedShards:
    distributed = require("distributed", extra="dask")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"No Dask scheduler answers at {scheduler}: {error}. "
            "Start one with `dask scheduler`, and pass the address that it prints."
        ) from error
    # Dask would log a traceback for each fault that is explained below.
    with distributed.utils.silence_logging_cmgr(logging.CRITICAL), client:
        # As a task, the phrases are sent once and outlive any worker that is lost.
        shared = client.submit(str, listing)
        tasks = [client.submit(_count, shared, shard, pure=False) for shard in parts]
        try:
            for task in distributed.as_completed(tasks, loop=client.loop):
                yield task.result()
                task.release()
        except (distributed.KilledWorker, distributed.CancelledError, ImportError, OSError) as error:
            raise ServiceError(
                f"The Dask cluster at {scheduler} stopped ({error}). Its workers need this version of crowdjury, "
                "and the corpus at the same paths. Run the command again to go on from the finished shards."
            ) from error


def _count(listing: str, shard: Shard) -> tuple[Shard, PhraseCounts]:
    return shard, _counter(listing).count(blocks(shard))


@lru_cache(maxsize=1)
def _counter(listing: str) -> PhraseCounter:
    return PhraseCounter(listing.split("\n"))
