import csv
import json
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crowdjury.errors import InputError
from crowdjury.files.tables import read_table
from crowdjury.files.values import to_list, to_numbers, to_yes_no
from crowdjury.files.writing import write_csv, write_text

NAN = np.nan


def test_yes_and_no_are_read_in_their_usual_spellings():
    cells = pd.Series(["Yes", "TRUE", "1", " y", "no", "False", "0", "", "maybe", "2"])
    np.testing.assert_array_equal(to_yes_no(cells), [1, 1, 1, 1, 0, 0, 0, NAN, NAN, NAN])


def test_a_comma_before_three_digits_is_read_only_where_the_column_settles_it():
    np.testing.assert_array_equal(to_numbers(pd.Series(["1,234", "2"])), [NAN, 2])
    np.testing.assert_array_equal(to_numbers(pd.Series(["1,234", "2,5"])), [1.234, 2.5])
    assert to_numbers(pd.Series(["nan", "inf", "1_0", "1.2.3", "", "1e999"])).isna().all()


@given(st.floats(-1e30, 1e30).filter(lambda x: x == 0 or abs(x) > 1e-30), st.sampled_from(".,"))
def test_numbers_survive_either_decimal_mark(number, mark):
    assert to_numbers(pd.Series([repr(number).replace(".", mark), f"0{mark}5"])).tolist() == [number, 0.5]


@given(st.lists(st.text().map(str.strip)), st.sampled_from([repr, json.dumps]))
def test_lists_survive_as_python_or_json(texts, write):
    assert to_list(write(texts)) == texts


@pytest.mark.parametrize("cell", ["[1, 2]", "[laughs] yes", "[__import__('os').getcwd()]", "[" * 10_000])
def test_only_a_list_of_texts_is_a_list(cell):
    assert to_list(cell) is None


@given(st.lists(st.text(st.sampled_from("=+-@'\" \t\n,1.aé"), max_size=5), min_size=1, max_size=5))
def test_written_text_runs_no_formula_and_reads_back_unchanged(tmp_path, texts):
    path = write_csv(tmp_path / "out.csv", pd.DataFrame({"n": -1.5, "text": texts}))
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        assert row["n"] == "-1.5"
        assert (
            not row["text"].lstrip().startswith(tuple("=+-@"))
            or to_numbers(pd.Series([row["text"], "0,5"])).notna().all()
        )
    assert read_table(path, ["n", "text"], strip=False).frame["text"].tolist() == texts


def test_a_byte_order_mark_is_written_only_where_a_spreadsheet_needs_one(tmp_path):
    assert write_csv(tmp_path / "a.csv", pd.DataFrame({"item": ["a", "-2"]})).read_bytes() == b"item\r\na\r\n-2\r\n"
    assert write_csv(tmp_path / "b.csv", pd.DataFrame({"item": ["é"]})).read_bytes().startswith(b"\xef\xbb\xbf")


def test_an_apostrophe_in_someone_elses_file_stays(tmp_path):
    path = write_text(tmp_path / "a.csv", "item\n'-ing' forms\n")
    assert read_table(path).frame["item"].tolist() == ["'-ing' forms"]


def test_a_failed_write_says_why_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(InputError, match="taken cannot be written"):
        write_text(tmp_path / "taken", "text")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "pipe", "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)
