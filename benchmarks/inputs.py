"""Made-up files of each kind that the commands read, written into the current folder at `times` their usual size."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

SYSTEMS = ("ref", "first", "second", "third")
_LETTERS = random.Random(0)
WORDS = ["".join(_LETTERS.choices("aeioubcdfglmnprst", k=_LETTERS.randint(3, 9))) for _ in range(5000)]
_ZIPF = np.cumsum(1 / np.arange(1, len(WORDS) + 1)).tolist()


def sentence(draw, words):
    return " ".join(draw.choices(WORDS, cum_weights=_ZIPF, k=words))


def compounds(times):
    return [f"{WORDS[n % 500 + 200]} {WORDS[n // 500 + 800]}" for n in range(110 * times)]


def paraphrases(times, each, seed):
    draw = random.Random(seed)
    rows = [
        (compound, f"{compound.split()[1]} {sentence(draw, draw.randint(1, 6))} {compound.split()[0]}")
        for compound in compounds(times)
        for _ in range(each)
    ]
    return pd.DataFrame(rows, columns=["item", "output"])


def paper(times):
    """110 items with five outputs from each of two systems."""
    systems = [paraphrases(times, 5, name).assign(system=name) for name in ("alpha", "beta")]
    pd.concat(systems).to_csv("outputs.csv", index=False)
    return "outputs.csv"


def references_and_corpus(times):
    """40 references for each of the paper's items, the same as SemEval's files, and 10 MB of text."""
    references = paraphrases(times, 40, "references").rename(columns={"output": "reference"})
    references.to_csv("references.csv", index=False)
    Path("data").mkdir()
    gold = references["item"].str.split(expand=True).assign(text=references["reference"], count=1)
    for name, part in (("train", gold[: len(gold) // 2]), ("test", gold[len(gold) // 2 :])):
        part.to_csv(f"data/semeval2013_{name}_gold.txt", sep="\t", header=False, index=False)
    draw = random.Random(0)
    block = "".join(" ".join(draw.choices(WORDS, k=140)) + "\n" for _ in range(1000))
    Path("corpus.txt").write_text(block * 10 * times)
    Path("items.txt").write_text("\n".join(compounds(times)))


def mturk_batch(times):
    """A template with 110 rows of input, and the results of 330 assignments."""
    draw = random.Random(0)
    work = [(f"H{n // 3}", f"A{n}", f"W{n % 31}", "Approved", draw.choice("01")) for n in range(330 * times)]
    columns = ["HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "Answer.ok"]
    pd.DataFrame(work, columns=columns).to_csv("batch.csv", index=False)
    Path("template.html").write_text("<p>${item}</p><input name=answer>")
    pd.DataFrame({"item": compounds(times)}).to_csv("batch-input.csv", index=False)


def translations(times):
    """Ten documents of six segments from four systems, in WMT's line-aligned files."""
    draw, segments = random.Random(0), 60 * times
    Path("wmt").mkdir()
    for name in ("source", *SYSTEMS[1:], "fourth"):
        lines = (f"{sentence(draw, draw.randint(5, 70))}.\n" for _ in range(segments))
        Path(f"wmt/{name}.txt").write_text("".join(lines))
    Path("wmt/en-xx.docs").write_text("".join(f"news\tdocument-{n // 6}\n" for n in range(segments)))
    return "wmt"


def chat_answers(times):
    """80 questions, each with an answer of about 100 words in Markdown from four systems."""
    draw, rows = random.Random(0), []
    for item in range(80 * times):
        question = f"{sentence(draw, 25)}?"
        for system in SYSTEMS:
            points = "".join(f"\n- **{sentence(draw, 2)}**: {sentence(draw, 20)}" for _ in range(3))
            rows.append((f"q{item}", question, system, f"{sentence(draw, 30)}.\n{points}", "markdown"))
    pd.DataFrame(rows, columns=["item", "input", "system", "output", "output_format"]).to_csv("chat.csv", index=False)
    return "chat.csv"


def clips(times):
    """Ten clips of two seconds (64 kB) from four systems."""
    draw = np.random.default_rng(0)
    for path in _media_paths("clips", SYSTEMS, 10 * times, "wav"):
        soundfile.write(path, draw.integers(-3000, 3000, 32_000, dtype=np.int16), 16_000)
    return "clips"


def pictures(times):
    """Ten pictures of 128 by 128 pixels (50 kB) from two systems."""
    draw = np.random.default_rng(0)
    for path in _media_paths("pictures", SYSTEMS[1:3], 10 * times, "png"):
        Image.fromarray(draw.integers(256, size=(128, 128, 3), dtype=np.uint8)).save(path, compress_level=0)
    return "pictures"


def _media_paths(folder, systems, count, suffix):
    for system in systems:
        Path(folder, system).mkdir(parents=True)
        yield from (Path(folder, system, f"{number}.{suffix}") for number in range(count))
