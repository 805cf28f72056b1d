import pandas as pd
import pytest

import crowdjury
from crowdjury.errors import InputError
from crowdjury.metrics.bertscore import BertScore
from crowdjury.metrics.interface import ModelChoice
from crowdjury.models.device import choose_device

pytestmark = pytest.mark.models

MODEL = "FacebookAI/roberta-base"
OUTPUTS = ["road that provides access", " Chocolate shaped like a crocodile, perhaps. ", "road"]
REFERENCES = ["a road for access", "crocodile-shaped chocolate"]
# From bert-score 0.3.13 under transformers 4.57.6, with roberta-base at layer 10.
EXPECTED = [0.894473, 0.846680, 0.773418]


@pytest.fixture(scope="module", autouse=True)
def _extra():
    pytest.importorskip("transformers", reason="the models extra is not installed")


def test_scores_equal_the_bert_score_package_and_an_empty_output_scores_zero():
    outputs = pd.DataFrame({"item": "i", "output": [*OUTPUTS, ""]})
    references = pd.DataFrame({"item": "i", "reference": REFERENCES})
    scores = crowdjury.score(outputs, references, ["bertscore"], model=MODEL)
    assert (scores.outputs["bertscore"] / 100).tolist() == pytest.approx([*EXPECTED, 0], abs=1e-5)
    assert f"model:{MODEL}|layer:10|" in scores.signatures["bertscore"]


def test_a_score_does_not_depend_on_the_texts_that_share_its_pass():
    scorer = BertScore(ModelChoice(MODEL, layer=1))
    outputs = ["road " * length for length in range(58, 64)]
    alone = [scorer.score([([output], REFERENCES)])[0] for output in outputs]
    assert scorer.score([(outputs, REFERENCES)]) == pytest.approx(alone, abs=1e-5)


def test_text_past_the_model_s_limit_is_reported():
    outputs = pd.DataFrame({"item": ["i"], "output": "road " * 600})
    scores = crowdjury.score(outputs, outputs.assign(output="road"), ["bertscore"], model=MODEL, layer=1)
    assert scores.notes == ("BERTScore read only the first 512 tokens of 1 text.",)


def test_unusable_models_and_devices_say_what_to_change(tmp_path):
    with pytest.raises(InputError, match="Choose one with --layer"):
        BertScore(ModelChoice(str(tmp_path)))
    with pytest.raises(InputError, match="cannot be loaded"):
        BertScore(ModelChoice(str(tmp_path), layer=1))
    with pytest.raises(InputError, match="from 1 to 12"):
        BertScore(ModelChoice(MODEL, layer=13))
    for device in ("gpu", "cuda:99"):
        with pytest.raises(InputError, match="leave --device out"):
            choose_device(device)
