import json
import re

import pandas as pd
import pytest

from crowdjury.api.compounds_systems import few_shot
from crowdjury.errors import InputError, ServiceError
from crowdjury.files.outputs import read_outputs

# OpenAI's client marks the completions API as deprecated, but it is how servers offer a base model.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated:DeprecationWarning")

NOVEL = pd.DataFrame({"nc": ["pebble soup", "cloud ladder", "paper box"]})


class Model:
    """Answers as OpenAI's API does, with `text(body)`; refuses every request after the first `limit`."""

    def __init__(self, text=lambda body: f"meaning {body['seed']}", limit=1000):
        self.text, self.limit, self.bodies = text, limit, []

    def __call__(self, request):
        if len(self.bodies) >= self.limit:
            return 401, {"error": {"message": f"Bad key: {request.headers['Authorization']}"}}
        self.bodies.append(request.body)
        text = self.text(request.body)
        return 200, {"choices": [{"message": {"content": text}} if "chat" in request.path else {"text": text}]}


@pytest.fixture
def ask(serve, examples, tmp_path):
    addresses = {}

    def run(model, compounds=NOVEL, out="out.csv", **options):
        if model not in addresses:
            addresses[model] = serve(model) + "/v1"
        options = {"examples": examples, "model": "org/tiny", "outputs": 2, "jobs": 1} | options
        return few_shot(compounds, tmp_path / out, base_url=addresses[model], **options)

    return run


def test_the_prompt_and_sampling_are_the_papers(ask, examples):
    model = Model()
    ask(model, completions=True)
    body = model.bodies[0]
    *shown, last = re.findall(r"Q: what is the meaning of (.*)\?\nA:(.*)", body["prompt"])
    assert len({compound for compound, _ in shown}) == 10
    assert set(shown) <= set(examples.itertuples(index=False, name=None))
    assert last == ("pebble soup", "")
    assert (body["top_p"], body["temperature"]) == (1, 1)


def test_a_chat_model_gets_the_same_lines_as_a_conversation(ask):
    model = Model()
    for completions in (True, False):
        ask(model, NOVEL[:1], outputs=1, completions=completions)
    plain, chat = model.bodies
    assert [message["role"] for message in chat["messages"]] == ["user", "assistant"] * 10 + ["user"]
    assert [message["content"] for message in chat["messages"]] == re.findall("[QA]:.+", plain["prompt"])


def test_a_compound_is_never_its_own_example(ask, examples):
    model = Model()
    ask(model, examples, outputs=1, completions=True)
    for body in model.bodies:
        assert len(set(re.findall("meaning of (.*)", body["prompt"]))) == 11


def test_the_file_is_ready_to_judge_and_its_settings_are_recorded(ask, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-of-some-length")
    generated = ask(Model(lambda body: f"=1+{body['seed']}"), seed=7)
    assert read_outputs(tmp_path / "out.csv").to_dict("list") == generated.outputs.to_dict("list")
    assert set(generated.outputs["system"]) == {"tiny"}
    assert generated.outputs["output"].nunique() == 6
    settings = json.loads((tmp_path / "out.settings.json").read_text())
    assert (settings["seed"], settings["model"], settings["prompt"].count("Q:")) == (7, "org/tiny", 11)
    assert not any(b"a-secret" in path.read_bytes() for path in tmp_path.iterdir())


def test_each_compound_gets_as_many_outputs_as_it_has_references(ask, examples):
    assert list(ask(Model(), examples[:3], outputs=None).outputs["item"]) == ["apple box", "apple box", "brick box"]
    with pytest.raises(InputError, match="--outputs"):
        ask(Model(), outputs=None)


@pytest.mark.parametrize("jobs", [1, 3])
def test_nothing_is_paid_for_twice(ask, tmp_path, jobs):
    model = Model(limit=3)
    with pytest.raises(ServiceError, match="OPENAI_API_KEY"):
        ask(model, jobs=jobs)
    assert not (tmp_path / "out.csv").exists()
    model.limit = 1000
    first = ask(model, jobs=jobs)
    assert len(model.bodies) == 6
    again = ask(model, out="other.csv", jobs=jobs)
    assert (again.requests, again.cached, again.outputs.equals(first.outputs)) == (0, 6, True)
    assert ask(model, NOVEL[::-1], outputs=3, jobs=jobs).requests == 3


@pytest.mark.parametrize("change", [{"seed": 1}, {"temperature": 0.5}, {"model": "other"}, {"completions": True}])
def test_other_settings_get_no_cached_reply(serve, examples, tmp_path, change):
    options = {"examples": examples, "model": "tiny", "outputs": 1, "base_url": serve(Model())}
    few_shot(NOVEL[:1], tmp_path / "out.csv", **options)
    assert few_shot(NOVEL[:1], tmp_path / "out.csv", **options | change).cached == 0


def test_only_the_answer_is_kept_and_an_empty_one_is_drawn_again(ask):
    replies = iter(
        [
            "\n A: soup  of stones\n\nQ: what is",
            None,
            "\n\nQ: what is the meaning of life?",
            "<think>\nHm",
            "<think>\nSo.</think>\ncold soup",
        ]
    )
    assert list(ask(Model(lambda _: next(replies)), NOVEL[:1]).outputs["output"]) == ["soup of stones", "cold soup"]


def test_a_model_that_says_nothing_is_not_asked_for_long(ask):
    model = Model(lambda _: "")
    with pytest.raises(ServiceError, match="--max-tokens"):
        ask(model)
    assert len(model.bodies) == 10


def test_a_server_that_ignores_the_temperature_is_pointed_out(ask):
    assert "temperature" in ask(Model(lambda _: "the same")).notes[0]
    assert not ask(Model()).notes


def test_an_error_never_shows_the_key(ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-secret-of-some-length")
    with pytest.raises(ServiceError, match=r"Bad key: Bearer \*\*\*"):
        ask(Model(limit=0))


@pytest.mark.parametrize("reply", [b"<html>Welcome</html>", {"choices": []}, {}])
def test_a_server_of_another_kind_gets_a_clear_error(ask, reply):
    with pytest.raises(ServiceError, match="--base-url"):
        ask(lambda _: (200, reply))


def test_a_users_own_file_is_not_overwritten_and_nothing_is_spent(ask, tmp_path):
    model = Model()
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        ask(model)
    assert not model.bodies


def test_a_password_in_the_address_is_refused(serve, examples, tmp_path):
    address = serve(Model()).replace("//", "//me:secret@")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        few_shot(NOVEL, tmp_path / "out.csv", examples=examples, model="tiny", outputs=1, base_url=address)
