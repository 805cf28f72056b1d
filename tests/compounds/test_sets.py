"""`revise` and `mine`, from their inputs through people's verdicts to a finished set."""

import pandas as pd
import pytest

from crowdjury.api.compounds import stats
from crowdjury.api.compounds_sets import finish, mine, revise
from crowdjury.api.study.collection.running import run
from crowdjury.compounds.data.dataset import read_split
from crowdjury.errors import InputError, StudyError
from tests.metrics.needs import needs_wordnet

pytestmark = needs_wordnet

CORPUS = [
    *["We bought olive oil and a garden hose for the garden."] * 12,
    *["She works at Maple Harbor these days."] * 3,
    *["The ice cream spoon broke; an ice cream spoon is weak."] * 2,
    *["A tin ladder stood there, by the tin ladder of old, and one tin ladder fell."],
]
CANDIDATES = ["olive oil", "maple harbor", "cream spoon", "tin ladder", "pebble soup", "gardn fork", "neptune cake"]


@pytest.fixture
def mined(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS))
    return lambda **options: mine(
        pd.DataFrame({"nc": CANDIDATES}), tmp_path / "set", tmp_path / "corpus.txt", **options
    )


@pytest.fixture
def revised(tmp_path):
    rows = {
        "train": ["olive\toil\toil pressed from olives.\t2", "olive\toil\toil of olives\t5"],
        "test": [
            "olive\toil\toil made from olives\t1",
            "tin\tcan\tcan made of tin\t1",
            "tin\tcan\tcan that hates tin\t1",
            "tea\tcup\tcup that holds tea\t1",
        ],
    }
    for split, lines in rows.items():
        (tmp_path / f"semeval2013_{split}_gold.txt").write_text("\n".join(lines))
    return revise(tmp_path, tmp_path / "set", additions=1)


def test_rare_compounds_are_kept_and_doubtful_ones_flagged(mined, tmp_path):
    table = mined(under=12).compounds.set_index("item")
    assert list(table["occurrences"]) == [0, 0, 0, 3, 3, 4, 12]
    assert table.loc[table["rare"], "flag"].to_dict() == {
        "maple harbor": "name",
        "neptune cake": "name",
        "gardn fork": "misspelling",
        "cream spoon": "part",
        "tin ladder": "",
        "pebble soup": "",
    }
    assert "ice cream spoon" in table.loc["cream spoon", "reason"]
    asked = pd.read_csv(tmp_path / "set" / "candidates.csv")
    assert set(asked["output"]) == {"tin ladder", "pebble soup"}
    done = finish(tmp_path / "set", verdicts=asked.assign(label=asked["output"] == "pebble soup"))
    assert (done.folder / "NCC_set.csv").read_text().split() == ["nc", "pebble", "soup"]


def test_a_number_of_the_rarest_can_be_asked_for_and_a_study_is_never_replaced(mined):
    assert set(mined(rarest=3).compounds.query("rare")["item"]) == {"pebble soup", "gardn fork", "neptune cake"}
    with pytest.raises(InputError, match="already holds a study"):
        mined()


def test_verdicts_finish_the_revised_set(revised, tmp_path):
    asked = revised.candidates
    assert list(read_split(tmp_path / "set" / "mechanical", "revised", "train")["reference"]) == [
        "oil pressed from olives"
    ]
    good = asked["system"].eq("original") & ~asked["output"].str.contains("hates")
    done = finish(tmp_path / "set", verdicts=asked.assign(label=good))
    assert done.folder.name == "finished"
    assert stats(done.folder).table[["compounds", "paraphrases"]].to_numpy().tolist() == [[1, 1]] * 3
    assert done.tally["rejected"].sum() == len(asked) - 3


def test_a_missing_verdict_is_not_taken_for_a_no(revised, tmp_path):
    verdicts = revised.candidates.assign(label="yes")
    verdicts.loc[0, "label"] = ""
    with pytest.raises(StudyError, match="1 of"):
        finish(tmp_path / "set", verdicts=verdicts)
    assert finish(tmp_path / "set", verdicts=verdicts, skip_undecided=True).tally["undecided"].sum() == 1
    with pytest.raises(InputError, match="opposite label"):
        finish(tmp_path / "set", verdicts=pd.concat([verdicts, verdicts.assign(label="no")]))


def test_a_set_from_a_rehearsal_is_kept_apart_and_follows_the_crowds_votes(revised, tmp_path):
    asked = revised.candidates
    asked.assign(label=asked["system"].eq("original")).to_csv(revised.study / "truth.csv", index=False)
    design = revised.study / "study.toml"
    text = design.read_text(encoding="utf-8").replace('# truth = "truth.csv"', 'truth = "truth.csv"')
    design.write_text(text.replace("0.88", "1.0").replace("0.99", "1.0"), encoding="utf-8")
    run(revised.study, simulate=True)
    done = finish(tmp_path / "set")
    assert (done.origin, done.folder.name) == ("simulated", "simulated")
    assert done.tally.groupby("system")["accepted"].sum().to_dict() == {"original": 4, "synonym": 0}
