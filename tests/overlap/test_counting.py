import bz2
import gzip
import json
import lzma
import random
import re
import tracemalloc
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdjury.errors import InputError, ServiceError
from crowdjury.metrics.overlap import corpus
from crowdjury.metrics.overlap.counting import count_phrases
from crowdjury.metrics.overlap.phrases import PhraseCounter, words

# The two long words have the same length and first eight letters, and so the same hash.
WORDS = ["a", "b", "A", "Straße", "STRASSE", "é", "É", "中", "7", "interstate", "interstage"]
PHRASES = ["a b a", "b a b a", "a a a a a", "strasse é 中", "a interstate b", "7"]
PACKERS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": corpus.zstd.compress}


def naive(phrases, documents):
    found = Counter()
    for split in (re.findall(r"[^\W_]+", document.casefold()) for document in documents):
        found.update(" ".join(split[at : at + n]) for n in range(1, 6) for at in range(len(split) - n + 1))
    return {phrase: found[phrase] for phrase in phrases}


def some_documents(number, seed=0):
    chance = random.Random(seed)
    return [" ".join(chance.choices([*WORDS, *"aaabbb"], k=chance.randint(1, 30))) for _ in range(number)]


def as_json_lines(documents):
    return "".join(json.dumps({"url": "a b a", "text": text.replace(" ", "\n", 1)}) + "\n" for text in documents)


@pytest.fixture
def shard_files(tmp_path):
    """Four shards in a folder, and the true counts."""
    (tmp_path / "corpus").mkdir()
    for seed in range(4):
        text = as_json_lines(some_documents(200, seed))
        (tmp_path / f"corpus/{seed}.json.gz").write_bytes(gzip.compress(text.encode()))
    return tmp_path / "corpus", naive(PHRASES, [text for seed in range(4) for text in some_documents(200, seed)])


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", " ", ", ", "’", "_", "\n", " \n\n"])), max_size=40
    ),
    st.sets(st.integers(1, 5), min_size=1),
    st.integers(1, 40),
)
def test_counts_equal_a_naive_count_wherever_blocks_end(pieces, sizes, block_words):
    spaced = ["".join(piece) for piece in pieces]
    documents, flat = "".join(spaced).split("\n"), words("".join(spaced))
    phrases = sorted({" ".join(flat[at : at + n]) for n in sizes for at in range(0, len(flat), 2)} | {"a b a"})
    blocks = ["".join(spaced[at : at + block_words]) for at in range(0, len(spaced), block_words)]
    tally = PhraseCounter(phrases).count([*blocks, "\n"])
    assert {phrase: tally.found[place] for place, phrase in enumerate(phrases)} == naive(phrases, documents)
    assert (tally.words, tally.documents) == (len(flat), sum(bool(text.strip()) for text in documents))


def test_words_keep_their_marks_and_lose_case_and_punctuation():
    assert words("“Don’t”—İs हिन्दी, ﬁne\0x\ud800y") == ["don", "t", "i̇s", "हिन्दी", "fine", "x", "y"]


def test_a_phrase_is_found_inside_text_that_has_no_spaces(tmp_path):
    (tmp_path / "corpus.txt").write_text("我喜欢橄榄油和GPT橄榄油。\n橄榄树", encoding="utf-8")
    found = count_phrases(["橄榄油", "和gpt橄"], [tmp_path / "corpus.txt"])
    assert found.occurrences == {"橄榄油": 2, "和gpt橄": 1}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize("form", [".txt", ".jsonl"])
def test_every_form_of_a_corpus_gives_the_same_documents_and_counts(tmp_path, monkeypatch, form, packing):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 4000)
    monkeypatch.setattr(corpus, "BLOCK_BYTES", 301)
    documents = some_documents(200)
    data = ("\ufeff" + ("\r\n".join(documents) if form == ".txt" else as_json_lines(documents).strip())).encode()
    path = tmp_path / f"corpus{form}{packing}"
    path.write_bytes(PACKERS[packing](data[:5000]) + PACKERS[packing](data[5000:]))
    counts = count_phrases(PHRASES, [path, tmp_path, tmp_path / "corp*"], jobs=1)
    assert counts.occurrences == naive(PHRASES, documents)
    assert (counts.documents, counts.unreadable, counts.shards > 1) == (200, 0, not packing)
    assert list(corpus.documents([path])) == documents


def test_a_link_s_own_name_tells_its_format(tmp_path):
    (tmp_path / "blob").write_bytes(gzip.compress(b'{"text": "a b a"}'))
    (tmp_path / "shard.json.gz").symlink_to(tmp_path / "blob")
    assert count_phrases(["a b a"], [tmp_path / "shard.json.gz"]).occurrences == {"a b a": 1}


def test_a_text_file_can_be_one_document(tmp_path):
    (tmp_path / "1.txt").write_bytes(b"A b\ra, b\xff")
    (tmp_path / "2.txt").write_bytes(b"a")
    assert count_phrases(["a b a"], [tmp_path]).occurrences == {"a b a": 0}
    counts = count_phrases(["A-b a!"], [tmp_path], document="file")
    assert (counts.occurrences, counts.documents, counts.unreadable) == ({"A-b a!": 1}, 2, 1)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("c.jsonl", b'{"text": "a"}\n' * 900 + b"\n{oops\n", "c.jsonl, line 902, is not JSON"),
        ("c.jsonl", b'{"content": "a"}', r"line 1, has no text in 'text'.*--field.*'content'"),
        ("c.json", b'[{"text": "a"}]', "line 1, is not a JSON object"),
        ("c.json", b"[" * 100_000, "line 1, is not JSON"),
        ("c.txt", "a b a".encode("utf-16"), "not UTF-8 text"),
        ("c.txt", b"a" * 5_000_000, "without a space"),
        ("c.txt", b'{"text": "a"}', "holds JSON but is named as text"),
        ("c.txt", b"", "corpus is empty"),
        ("c.gz", b"plain text", "c.gz cannot be read"),
        *((f"c{ending}", pack(b"a b a " * 99)[:-5], "cannot be read") for ending, pack in PACKERS.items() if ending),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_corpus_is_refused_with_the_place_and_cause(tmp_path, monkeypatch, name, data, message):
    monkeypatch.setattr(corpus, "SHARD_BYTES", 4000)
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        count_phrases(PHRASES, [tmp_path / name], jobs=1)


@pytest.mark.parametrize("packing", ["", ".zst"])
def test_memory_does_not_grow_with_the_corpus_even_on_one_line(tmp_path, packing):
    def peak(copies):
        path = tmp_path / f"{copies}.txt{packing}"
        path.write_bytes(PACKERS[packing](b"chocolate shaped like some crocodile " * 30_000 * copies))
        tracemalloc.start()
        count_phrases(["shaped like a bunny"], [path])
        _, highest = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return highest

    assert peak(20) < 1.2 * peak(5)


def test_a_stopped_run_goes_on_from_its_finished_shards(shard_files, tmp_path):
    folder, truth = shard_files
    kept, whole = tmp_path / "kept", (folder / "2.json.gz").read_bytes()
    (folder / "2.json.gz").write_bytes(whole[:-9])
    with pytest.raises(InputError):
        count_phrases(PHRASES, [folder], resume=kept)
    (folder / "2.json.gz").write_bytes(whole)
    counts = count_phrases(PHRASES, [folder], resume=kept)
    assert (counts.resumed, counts.occurrences, counts.documents) == (2, truth, 800)

    next(kept.iterdir()).write_text('{"found": {"0"')
    counts = count_phrases(PHRASES, [folder], resume=kept)
    assert (counts.resumed, counts.occurrences) == (3, truth)


def test_kept_counts_serve_no_other_phrases_settings_or_contents(shard_files, tmp_path):
    folder, _ = shard_files
    count_phrases(PHRASES, [folder], resume=tmp_path / "kept")
    assert count_phrases(PHRASES[1:], [folder], resume=tmp_path / "kept").resumed == 0
    assert count_phrases(PHRASES, [folder], resume=tmp_path / "kept", field="url").occurrences["a b a"] == 800
    (folder / "0.json.gz").write_bytes(gzip.compress(b'{"text": "7"}'))
    counts = count_phrases(PHRASES, [folder], resume=tmp_path / "kept")
    assert (counts.resumed, counts.documents) == (3, 601)


def test_several_processes_give_the_same_counts_and_the_same_errors(shard_files):
    folder, truth = shard_files
    assert count_phrases(PHRASES, [folder], jobs=2).occurrences == truth
    with pytest.raises(InputError, match="has no text in 'body'"):
        count_phrases(PHRASES, [folder], jobs=2, field="body")


def test_a_dask_cluster_of_worker_processes_does_the_counting(shard_files, tmp_path):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    folder, truth = shard_files
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path / "dask")}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        address = cluster.scheduler_address
        counts = count_phrases(PHRASES, [folder], scheduler=address, resume=tmp_path / "kept")
        assert counts.occurrences == truth
        assert cluster.scheduler.task_prefixes["count"].state_counts["memory"] == 4
        assert count_phrases(PHRASES, [folder], resume=tmp_path / "kept").resumed == 4
        with pytest.raises(InputError, match="has no text in 'body'"):
            count_phrases(PHRASES, [folder], scheduler=address, field="body")
    with pytest.raises(ServiceError, match="No Dask scheduler answers"):
        count_phrases(PHRASES, [folder], scheduler="nonsense://")


def test_each_document_is_found_with_the_phrases_that_it_holds():
    documents = ["Olive oil,\nolive OIL", "an olive", "oil and stone soup", "", "stone\nsoup with olive oil"]
    found = list(PhraseCounter(["olive oil", "stone soup"]).find(documents))
    assert [(documents.index(document), phrase) for document, phrase in found] == [
        (0, "olive oil"),
        (2, "stone soup"),
        (4, "olive oil"),
        (4, "stone soup"),
    ]
    assert not list(PhraseCounter(["olive oil"]).find([]))
