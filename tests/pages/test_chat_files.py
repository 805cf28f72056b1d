"""Chat formats are read as their tools write them."""

import json
import zipfile

import pandas as pd
import pytest

import crowdjury
from crowdjury.errors import InputError
from crowdjury.files.chats import inspect_logs
from crowdjury.files.chats.plain_tables import looks_like_ids, looks_like_markdown
from crowdjury.files.chats.reading import read_chats


def write(path, *records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def chat(*turns, **keys):
    return {"messages": [{"role": role, "content": content} for role, content in turns], **keys}


def harness_sample(prompt, reply, **keys):
    arguments = {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": []}}}
    return {
        "doc_id": 0,
        "doc": {"question": "2 + 2?"},
        "target": r"\sqrt{16}",
        "arguments": arguments,
        "resps": [[reply]],
    } | keys


def test_mt_bench_gives_two_items_a_question_and_each_system_its_own_first_turn(shared):
    folder = shared / "data/chat/mt_bench"
    table = read_chats(sorted(folder.glob("model_answer/*")), inputs=folder / "question.jsonl")
    assert table.groupby("system").size().to_dict() == dict.fromkeys((p.stem for p in folder.glob("*/*")), 160)
    assert table.groupby("item")["input"].nunique().eq(1).all()
    question = json.loads((folder / "question.jsonl").read_text().splitlines()[20])
    answers = json.loads((folder / "model_answer/gpt-4.jsonl").read_text().splitlines()[20])["choices"][0]["turns"]
    first, second = (table[table["system"] == "gpt-4"].set_index("item").loc[item] for item in ("101-1", "101-2"))
    assert (first["input"], first["output"]) == (question["turns"][0], answers[0])
    assert [turn["content"] for turn in json.loads(second["output"])] == [answers[0], question["turns"][1], answers[1]]
    assert list(second[["output_format", "reference", "category", "turn"]]) == [
        *("conversation", "Uncertain.", "reasoning", "2")
    ]
    assert read_chats([folder]).equals(table)
    with pytest.raises(InputError, match=r'would see "81".*--inputs .*question\.jsonl'):
        read_chats([folder / "model_answer"])


@pytest.mark.parametrize(
    ("pattern", "systems", "items", "input_format", "start"),
    [
        ("alpaca_eval/*/*", 3, 60, "markdown", "What are the names of some famous actors"),
        ("lm_eval/*", 1, 10, "markdown", "Problem: How many vertical asymptotes"),
        ("inspect/*.json", 2, 3, "markdown", "Answer the following multiple choice question."),
        ("inspect/*.eval", 1, 10, "conversation", '[{"role": "system"'),
    ],
)
def test_real_files_are_read_with_no_setting(shared, pattern, systems, items, input_format, start):
    table = read_chats(sorted((shared / "data/chat").glob(pattern)))
    assert (table["system"].nunique(), table["item"].nunique(), len(table)) == (systems, items, systems * items)
    assert set(table["input_format"]) == {input_format}
    assert table["input"][0].startswith(start)
    for system in table["system"].unique():
        name = system.rpartition("/")[2]
        assert not (table["item"] + table["input"] + table["output"]).str.contains(name, regex=False).any()


def test_other_sources_are_left_to_the_reader_of_tables(tmp_path):
    (tmp_path / "broken.json").write_text("{")
    rows = write(tmp_path / "rows.jsonl", {"item": "a", "system": "s", "instruction": "i", "output": "o"})
    assert read_chats([rows, tmp_path / "broken.json", tmp_path / "a.csv", pd.DataFrame({"item": ["a"]})]) is None
    with pytest.raises(InputError, match=r"rows\.jsonl is not"):
        read_chats([write(tmp_path / "a.jsonl", chat(("user", "Hi"), ("assistant", "Hello"))), rows])


@pytest.mark.parametrize(
    ("reply", "shown", "thought"),
    [
        ({"content": "<think>Hmm.</think>\n\n    indented"}, "    indented", "Hmm."),
        ({"content": "Hmm.\n</think>\nFour."}, "Four.", "Hmm."),
        ({"content": "<think>Cut off"}, "", "Cut off"),
        ({"content": "Four.", "reasoning_content": "Hmm."}, "Four.", "Hmm."),
        ({"content": [{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": "Four."}]}, "Four.", "Hmm."),
        ({"content": "Write `<think>x</think>`."}, "Write `<think>x</think>`.", None),
    ],
)
def test_reasoning_is_left_out_unless_asked_for(reply, shown, thought):
    source = pd.DataFrame({"messages": [[{"role": "user", "content": "2 + 2?"}, {"role": "assistant", **reply}]]})
    assert read_chats([source])["output"][0] == shown
    kept = read_chats([source], reasoning=True)["output"][0]
    assert kept == (json.dumps([{"role": "assistant", "content": shown, "reasoning": thought}]) if thought else shown)


def test_nothing_that_tells_the_vendor_reaches_a_cell(tmp_path):
    def run(vendor, call):
        turns = chat(("system", f"You are {vendor}."), ("user", "Weather in Oslo?"), id=f"chatcmpl-{vendor}")
        turns["messages"] += [
            {"role": "assistant", "content": None, "model": vendor, "tool_calls": [{"id": f"{vendor}_1", **call}]},
            {"role": "tool", "tool_call_id": f"{vendor}_1", "content": "3 °C"},
            {"role": "assistant", "content": "It is 3 °C.", "name": vendor},
        ]
        return write(tmp_path / f"{vendor}.jsonl", turns)

    notes = []
    sources = [
        run("acme", {"type": "function", "function": {"name": "weather", "arguments": '{"city":"Oslo"}'}}),
        run("zenith", {"function": "weather", "arguments": {"city": "Oslo"}}),
    ]
    table = read_chats(sources, notify=notes.append)
    assert list(table["system"]) == ["acme", "zenith"]
    assert len(table.drop(columns="system").drop_duplicates()) == 1
    assert table["input"][0] == "Weather in Oslo?"
    assert json.loads(table["output"][0])[1] == {"role": "tool", "content": "3 °C", "name": "weather"}
    assert notes == ["System prompts that differ between the systems are left out (1 of 1 items)."]


def test_a_history_that_all_systems_were_given_is_the_input(tmp_path):
    history = (("user", "Hi"), ("assistant", "Hello"), ("user", "Who are you?"))
    completion = {"choices": [{"message": {"role": "assistant", "content": "Nobody."}}]}
    records = chat(*history, model="a", output="A bot."), chat(*history, model="b", response=completion)
    table = read_chats([write(tmp_path / "runs.jsonl", *records)])
    assert [len(json.loads(cell)) for cell in table["input"]] == [3, 3]
    assert list(table["output"]) == ["A bot.", "Nobody."]


def test_harness_prompts_lose_their_chat_templates_and_filters_count_once(tmp_path):
    prompts = {
        "qwen": "<|im_start|>system\nYou are Qwen.<|im_end|>\n<|im_start|>user\nQ: 2 + 2?<|im_end|>",
        "llama": "<|start_header_id|>user<|end_header_id|>\n\nQ: 2 + 2?<|eot_id|><|start_header_id|>assistant",
        "api": [json.dumps([{"role": "user", "content": "Q: 2 + 2?"}])],
    }
    for model, prompt in prompts.items():
        samples = (
            harness_sample(prompt, "It is 4.", filter=name, filtered_resps=["4"]) for name in ("strict", "loose")
        )
        write(tmp_path / model / "samples_sums_2026-01-02T03-04-05.6.jsonl", *samples)
    table = read_chats([tmp_path])
    assert list(table["system"]) == ["api", "llama", "qwen"]
    assert table["reference"][0] == r"\(\sqrt{16}\)"
    assert table[["item", "input", "output"]].drop_duplicates().to_numpy().tolist() == [
        ["sums/0", "Q: 2 + 2?", "It is 4."]
    ]
    write(tmp_path / "shots/samples_sums_2026-01-02T03-04-05.6.jsonl", harness_sample("1 + 1? 2\n2 + 2?", " 4"))
    assert set(read_chats([tmp_path])["input"]) == {"2 + 2?"}


def test_an_eval_log_may_use_zstandard_attachments_and_have_failed_samples(tmp_path):
    good = chat(("user", "attachment://ab"), ("assistant", "4"), id=1, input="2 + 2?", attachments={"ab": "2 + 2?"})
    failed = chat(("user", "3 + 3?"), id=2, input="3 + 3?", error={"message": "timeout"})
    with inspect_logs.zipfile.ZipFile(tmp_path / "run.eval", "w", inspect_logs.zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "sums", "model": "m"}}))
        for sample in (good, failed):
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))
    notes = []
    table = read_chats([tmp_path / "run.eval"], notify=notes.append)
    assert table[["item", "system", "input", "output"]].to_numpy().tolist() == [["sums/1", "m", "2 + 2?", "4"]]
    assert "no reply are left out (1)" in notes[0]
    zipfile.ZipFile(tmp_path / "empty.eval", "w").close()
    with pytest.raises(InputError, match="not an Inspect log"):
        read_chats([tmp_path / "empty.eval"])


def test_two_runs_of_one_model_are_two_systems(tmp_path):
    record = {"instruction": "Hi", "output": "Hello", "generator": "m"}
    table = read_chats([write(tmp_path / "cold.json", [record]), write(tmp_path / "hot.json", [record])])
    assert list(table["system"]) == ["m (cold)", "m (hot)"]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([chat(("user", "Hi"))], "record 1: there is no reply"),
        ([chat(("user", [{"type": "image_url"}]), ("assistant", "A cat."))], "'image_url', which a page cannot show"),
        ([chat(("user", "Hi"), ("assistant", "Hello")), {"text": "?"}], "record 2 .* no 'messages'"),
        ([chat(("user", q), ("assistant", "?"), id=1, model=q) for q in "ab"], "asks different things"),
        ([chat(("user", q), ("assistant", "?"), model=q) for q in "ab"], "No item was answered by every system"),
        ([harness_sample("2 + 2?", ["-0.5", "False"])], "log-likelihoods"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_its_cause(tmp_path, records, message):
    with pytest.raises(InputError, match=message):
        read_chats([write(tmp_path / "run.jsonl", *records)])


def test_markdown_and_bare_ids_are_noticed_in_plain_tables():
    for marked in ("A **bold** claim", "```py\nx\n```", "# Title", "a | b\n--- | ---", "- a\n- b", r"so \(x = 1\)"):
        assert looks_like_markdown([marked, "plain"])
    assert not looks_like_markdown(["2 ** 3 ** 4", "It costs $5 or $6.", "#1 fan", "snake_case_name", "f**k"])
    assert looks_like_ids(["81", "q17", "doc_3_seg_4", "0b9f6c2e-1d7a-4c55-9a55-0e6f3b1a2c4d"])
    assert not looks_like_ids(["olive oil", "apple", "2 + 2"])


def test_plan_counts_the_replies_that_name_their_maker(tmp_path):
    replies = ["I am an assistant trained by Anthropic.", "I am an assistant."]
    crowdjury.init(tmp_path / "study", pd.DataFrame({"item": "Who are you?", "system": ["a", "b"], "output": replies}))
    assert any("1 output may tell workers" in warning for warning in crowdjury.plan(tmp_path / "study").warnings)
