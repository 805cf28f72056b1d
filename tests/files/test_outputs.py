import pandas as pd
import pytest

from crowdjury.errors import InputError
from crowdjury.files import remarks
from crowdjury.files.outputs import read_items, read_outputs, read_references
from crowdjury.files.writing import write_table, write_text


@pytest.fixture
def save(tmp_path):
    return lambda name, text: write_text(tmp_path / name, text)


def rows(frame):
    return frame.to_numpy().tolist()


def test_a_file_without_systems_is_named_after_itself_and_keeps_repeats_and_blanks(save):
    files = [save("t5.csv", "nc,paraphrase\na b,x\na b,x\n"), save("gpt.tsv", "compound\tparaphrase\na b\t\n")]
    assert rows(read_outputs(files)) == [["a b", "t5", "x"], ["a b", "t5", "x"], ["a b", "gpt", ""]]


def test_files_of_one_name_are_named_after_their_folders(save):
    files = [save(f"{system}/out.csv", "item,output\na,x\n") for system in ("big", "small")]
    assert read_outputs(files)["system"].tolist() == ["big", "small"]
    with pytest.raises(InputError, match="given twice"):
        read_outputs([files[0], files[0]])


def test_runs_with_different_shots_are_not_pooled_unless_asked():
    frame = pd.DataFrame({"model": "m", "shots": [0, 3], "compound": "a b", "paraphrase": "x"})
    assert read_outputs(frame)["system"].tolist() == ["m (shots 0)", "m (shots 3)"]
    assert read_outputs(frame, system=["model"])["system"].tolist() == ["m", "m"]


def test_a_column_for_each_system(save):
    path = save("wide.csv", "nc,t5,gpt,note\na b,x,y,z\n")
    assert rows(read_outputs(path, columns={"output": "t5,gpt"})) == [["a b", "t5", "x"], ["a b", "gpt", "y"]]


def test_aligned_files_pair_up_by_line(save):
    files = [save("source.txt", "one\ntwo\n"), save("a.txt", "eins, ja\n\n\n\n"), save("b.txt", '"un\ndeux')]
    assert rows(read_outputs(files)) == [
        ["1", "a", "eins, ja", "one"],
        ["2", "a", "", "two"],
        ["1", "b", '"un', "one"],
        ["2", "b", "deux", "two"],
    ]
    with pytest.raises(InputError, match=r"same number of lines.*c\.txt has 1"):
        read_outputs([*files, save("c.txt", "uno\n")])


def test_a_table_with_unknown_headers_is_not_taken_for_aligned_text(save):
    with pytest.raises(InputError, match="no 'output' column"):
        read_outputs(save("a.txt", "sentence\tmt\nhello\thallo\n"))


def test_an_input_stands_for_a_missing_item_and_spellings_of_an_item_are_one():
    frame = pd.DataFrame({"prompt": ["café table", "cafe\u0301\xa0table"], "output": ["cafe\u0301", "b"]})
    assert rows(read_outputs({"s": frame})) == [["café table", "s", "cafe\u0301"], ["café table", "s", "b"]]


def test_a_list_is_several_texts_only_under_a_plural_header(save):
    cell = "a,\"['x', 'y']\"\n"
    assert read_outputs(save("s.csv", "item,outputs\n" + cell))["output"].tolist() == ["x", "y"]
    assert read_outputs(save("s.csv", "item,output\n" + cell))["output"].tolist() == ["['x', 'y']"]
    assert read_references(save("r.jsonl", '{"id": 1, "ref": ["x", "y"]}'))["reference"].tolist() == ["x", "y"]
    with pytest.raises(InputError, match="line 2: the list in 'outputs' is broken"):
        read_outputs(save("s.csv", "item,outputs\na,\"['x', 'y\"\n"))


def test_gold_data_without_a_header_keeps_its_counts(save):
    gold = save("gold.txt", 'olive\toil\toil from olives\t4\rolive\toil\t"oil\tof olives"\t1\r')
    assert rows(read_references(gold)) == [["olive oil", "oil from olives", 4], ["olive oil", "oil\tof olives", 1]]
    assert rows(read_items(gold)) == [["olive oil"]]


def test_items_come_from_a_column_or_from_lines(save):
    assert rows(read_items(save("a.csv", "nc\na b\nc d\na b\n"))) == [["a b"], ["c d"]]
    assert rows(read_items(save("a.txt", "a b\n\nc, d\n"))) == [["a b"], ["c, d"]]


@pytest.mark.parametrize(
    ("name", "items", "references"),
    [
        ("semeval2013_train_gold.txt", 174, 4256),
        ("semeval2013_test_gold.txt", 181, 8190),
        ("train_gold.csv", 160, 5441),
        ("valid_df.csv", 28, 1469),
        ("test_df.csv", 110, 4820),
    ],
)
def test_the_papers_files_are_read_as_they_are(shared, name, items, references):
    found = read_references(shared / "data" / "compounds" / name)
    assert (found["item"].nunique(), len(found)) == (items, references)


@pytest.mark.parametrize("header", ["ref1,ref2", "Reference,Reference 2", "ref_1,ref_0"])
def test_numbered_columns_of_references_are_all_read(save, header):
    path = save("r.csv", f"item,{header}\nx,a,b\ny,c,\n")
    assert rows(read_references(path)) == [["x", "a"], ["y", "c"], ["x", "b"]]
    assert rows(read_references(path, columns={"reference": header.split(",")[1]})) == [["x", "b"]]


EXACT = ["    return 1\n", "=1+1", "['a', 'b']", "a\r\nb\x1b", "_x000D_ ", "007", "#N/A"]


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".xlsx"])
def test_written_texts_read_back_exactly_and_names_trimmed(tmp_path, suffix):
    frame = pd.DataFrame({"item": [f" i{n} " for n in range(7)], "system": "s ", "output": EXACT, "input": EXACT})
    found = read_outputs(write_table(tmp_path / f"outputs{suffix}", frame))
    assert rows(found) == [[f"i{n}", "s", text, text] for n, text in enumerate(EXACT)]


def test_other_columns_come_on_request(save):
    path = save("o.csv", "prompt,model,response,doc_id,gold,Domain\n  x,m, y,d1, z, news\n")
    found = read_outputs(path, optional=["document", "reference"], others=True)
    names = {"item": "x", "system": "m", "document": "d1", "Domain": "news"}
    assert found.to_dict("records") == [names | {"output": " y", "input": "  x", "reference": " z"}]
    assert rows(read_items(path, optional=["document"])) == [["x", "  x", "d1"]]


def test_likely_slips_are_remarked_on_and_control_characters_in_names_spelt_out(save):
    path = save("o.csv", "item,system,output\n" + "a,GPT,x\na,gpt,y\na,t\x1b5,z\n" * 2)
    with remarks.collected() as said:
        assert read_outputs(path)["system"].unique().tolist() == ["GPT", "gpt", "t\\x1b5"]
    assert "occurs twice" in said[0] and "'GPT' and 'gpt'" in said[1]


def test_a_folder_of_wmt_files_gives_inputs_domains_and_documents_without_the_canary(tmp_path):
    files = {
        "source.txt": "CANARY\nOne.\nTwo.\n",
        "a.txt": "CANARY\nEins.\n\n",
        "b-1.5.txt": "CANARY\nEin.\nZwei.\n",
        "en-de.docs": "canary\tcanary\nnews\tfirst\nsocial\tsecond one\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    expected = [
        ["1", "a", "Eins.", "One.", "first", "news"],
        ["2", "a", "", "Two.", "second one", "social"],
        ["1", "b-1.5", "Ein.", "One.", "first", "news"],
        ["2", "b-1.5", "Zwei.", "Two.", "second one", "social"],
    ]
    for sources in (tmp_path, [str(tmp_path / name) for name in files]):
        assert read_outputs(sources, others=True).to_numpy().tolist() == expected
    with pytest.raises(InputError, match="None of the files holds outputs"):
        read_outputs([tmp_path / "source.txt", tmp_path / "en-de.docs"])
    (tmp_path / "en-de.docs").write_text("news\tfirst\n")
    with pytest.raises(InputError, match=r"en-de\.docs has 1"):
        read_outputs(tmp_path)
