import json
import zipfile

import nltk
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

import crowdjury
from crowdjury.analysis.metric_scores import score_systems
from crowdjury.errors import MissingExtraError
from crowdjury.metrics import wordnet
from crowdjury.metrics.interface import ItemTexts
from crowdjury.metrics.meteor import Meteor, tokenize
from crowdjury.metrics.rouge import RougeL
from tests.metrics.needs import needs_wordnet

WORDS = "the a road roads way route path Car auto autos big large larger run runs ran go went gives give is be 3 café"
ODDITIES = [
    *" " * 12,
    *".,:;'\"`()[]<!?-*&%\n\t_1«»“’—éΣİK",
    "x",
    "dog",
    "Cannot",
    "wanna",
    "more'n",
    "'tis",
    "n't",
    "'s",
]
AUTO = pd.DataFrame({"item": ["i"], "system": "s", "text": "auto"})
CAR = pd.DataFrame({"item": ["i"], "reference": "car"})

phrases = st.lists(st.sampled_from([*WORDS.split(), ",", "it's."]), max_size=9).map(" ".join)
odd_texts = st.lists(st.sampled_from(ODDITIES), max_size=14).map("".join)
texts = st.lists(phrases | odd_texts, min_size=1, max_size=6)


def nltk_tokens(text):
    return nltk.word_tokenize(text, preserve_line=True)


@given(texts, texts)
@example([""] * 4, ["?"] * 4)
@example(["a b " * 60 + "c"], ["b a c " * 50])
def test_rouge_l_equals_rouge_score_on_ascii(outputs, references):
    outputs, references = (
        [text.encode("ascii", "replace").decode() for text in side] for side in (outputs, references)
    )
    expected = [RougeScorer(["rougeL"]).score_multi(references, output)["rougeL"].fmeasure for output in outputs]
    assert RougeL().score([ItemTexts(outputs, references)]) == pytest.approx(expected, abs=1e-12)


@settings(max_examples=300)
@given(odd_texts)
def test_meteor_splits_text_as_nltk_does(text):
    assert tokenize(text) == [token.lower() for token in nltk_tokens(text)]


@needs_wordnet
@given(texts, texts)
@example(["a big auto ran the route"], ["the large car runs a road", "road path way"])
def test_meteor_equals_nltk(outputs, references):
    expected = [meteor_score(list(map(nltk_tokens, references)), nltk_tokens(output)) for output in outputs]
    assert Meteor().score([ItemTexts(outputs, references)]) == pytest.approx(expected, abs=1e-12)


@needs_wordnet
def test_synonyms_are_those_that_nltk_finds():
    listed = [word for part in wordnet.parts_of_speech() for word in list(part.index)[::1500]]
    for word in [*listed, *(word + "s" for word in listed), "geese", "better", "went", "galore", "wolves", "", "1"]:
        lemmas = {lemma.name() for synset in nltk.corpus.wordnet.synsets(word) for lemma in synset.lemmas()}
        assert wordnet.synonyms(word) == {lemma for lemma in lemmas if "_" not in lemma}, word


@pytest.fixture
def nltk_data(tmp_path, monkeypatch):
    """An empty folder, as the only place where NLTK looks."""
    folder = tmp_path / "nltk_data"
    folder.mkdir()
    monkeypatch.setattr(nltk.data, "path", [str(folder)])
    caches = (wordnet.location, wordnet.part_of_speech, wordnet.synonyms)
    for cached in caches:
        cached.cache_clear()
    yield folder
    for cached in caches:
        cached.cache_clear()


def test_meteor_is_never_computed_without_wordnet(nltk_data, monkeypatch):
    monkeypatch.setattr(wordnet, "search_path", list)  # as on a machine that has it nowhere
    with pytest.raises(MissingExtraError, match=r"python -m nltk\.downloader wordnet"):
        crowdjury.score(AUTO, CAR)
    partial = score_systems(AUTO, CAR, skip_unavailable=True)
    assert partial.columns == ("rouge-l",)
    assert partial.notes[0].startswith("METEOR is left out. WordNet is not installed.")


def test_wordnet_is_read_from_an_archive_as_nltk_s_downloader_leaves_it(nltk_data):
    files = {f"{kind}.{part}": "" for part in ("noun", "verb", "adj", "adv") for kind in ("index", "data")}
    files |= {f"{part}.exc": "" for part in ("noun", "verb", "adj", "adv")}
    files["index.noun"] = "auto n 1 0 1 0 00000000  \n"
    files["data.noun"] = "00000000 06 n 02 car 0 auto 0 000 | a vehicle\n"
    (nltk_data / "corpora").mkdir()
    with zipfile.ZipFile(nltk_data / "corpora/wordnet.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(f"wordnet/{name}", text)
    scores = crowdjury.score(AUTO, CAR)
    assert scores.systems["meteor"].item() == 50
    assert "wordnet:unknown" in scores.signatures["meteor"]  # so it was this archive


@needs_wordnet
def test_every_output_scores_as_in_the_stored_oracle(shared):
    oracle = json.loads((shared / "data/oracles/oracle_lexical.json").read_text())
    scores = crowdjury.score(shared / "data/oracles/standin_system.csv", shared / "data/compounds/test_df.csv")
    for metric, key in {"meteor": "meteor", "rouge-l": "rougeL"}.items():
        expected = [value for item in scores.outputs["item"].unique() for value in oracle["per_output"][item][key]]
        assert (scores.outputs[metric] / 100).tolist() == pytest.approx(expected, abs=1e-12)
        assert scores.systems[metric].item() == pytest.approx(100 * oracle[key])


@pytest.mark.parametrize(
    ("output", "reference", "score"),
    [
        ("Кошка спит на окне", "кошка спит на окне", 1),
        ("у меня 7 яблок", "поезд уходит в 7", 0.25),
        ("今天天气不错", "今天天气很好", 4 / 6),
        ("किताब अच्छी है", "किताब नई है", 2 / 3),
        ("cafe\u0301 noir", "café “noir”", 1),
        ("schön", "schün", 0),
    ],
)
def test_rouge_l_reads_every_script(output, reference, score):
    assert RougeL().score([ItemTexts([output], [reference])]) == [pytest.approx(score)]


@needs_wordnet
def test_meteor_gives_part_credit_in_a_script_without_spaces():
    copy, near, other = Meteor().score([ItemTexts(["今天天气很好", "今天天气不错", "我喜欢喝茶"], ["今天天气很好"])])
    assert copy > 0.99 > near > 0.5 > other == 0


def test_items_meet_their_references_however_accents_are_stored():
    scores = score_systems(AUTO.assign(item="cafe\u0301"), CAR.assign(item="café", reference="auto"), ["rouge-l"])
    assert scores.systems["rouge-l"].tolist() == [100]
