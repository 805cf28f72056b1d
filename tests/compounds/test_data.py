import hashlib
import json

import pandas as pd
import pytest

from crowdjury.api.compounds import examples, fetch, stats
from crowdjury.compounds.data import sources
from crowdjury.errors import InputError, ServiceError
from crowdjury.progress import silent
from tests.market.in_process import command

CONTENT = b"nc\r\npebble soup\r\n"
ORIGIN = sources.Origin("owner/project", "0" * 40, "data", "Made up for this test.")
FILE = sources.PublicFile("list.csv", ORIGIN, hashlib.sha256(CONTENT).hexdigest())


def test_a_file_is_downloaded_once_from_its_pinned_commit_and_credited(serve, tmp_path):
    asked = []
    url = serve(lambda request: asked.append(request.path) or (200, CONTENT))
    assert sources.fetch([FILE], tmp_path, url, silent) == ["list.csv"]
    assert sources.fetch([FILE], tmp_path, url, silent) == []
    assert asked == [f"/owner/project/{'0' * 40}/data/list.csv"]
    assert (tmp_path / "list.csv").read_bytes() == CONTENT
    assert "Made up for this test." in (tmp_path / "CREDITS.txt").read_text()


@pytest.mark.parametrize(
    ("reply", "error", "cause"),
    [((200, CONTENT + b"x"), InputError, "SHA-256"), ((404, b""), ServiceError, "HTTP 404")],
)
def test_a_bad_download_is_refused_and_not_kept(serve, tmp_path, reply, error, cause):
    with pytest.raises(error, match=cause):
        sources.fetch([FILE], tmp_path, serve(lambda _: reply), silent)
    assert not (tmp_path / "list.csv").exists()


def test_a_file_that_the_user_edited_is_not_overwritten(tmp_path):
    (tmp_path / "list.csv").write_text("mine")
    with pytest.raises(InputError, match="Move it away"):
        sources.fetch([FILE], tmp_path, str(tmp_path / "elsewhere"), silent)
    assert (tmp_path / "list.csv").read_text() == "mine"


def test_the_real_files_pass_their_checksums_from_a_mirror_and_from_a_folder(serve, data, tmp_path):
    def mirror(request):
        name = request.path.rpartition("/")[2]
        return 200, (data / (f"semeval2013_{name}" if "/panic/" in request.path else name)).read_bytes()

    assert len(fetch(tmp_path / "downloaded", source=serve(mirror)).new) == 7
    assert len(fetch(tmp_path / "copied", source=tmp_path / "downloaded").new) == 7


def test_stats_gives_the_papers_table_1(data):
    found = json.loads(command("compounds", "stats", data, "--json").stdout)
    assert [row["compounds"] for row in found["table"]] == [174, 0, 181, 160, 28, 110]
    assert [row["paraphrases"] for row in found["table"]] == [4256, 0, 8190, 5441, 1469, 4820]
    assert len(found["overlap"]["original"]) == 33
    assert found["overlap"]["revised"] == ["share holding"]
    assert found["novel"] == 105


def test_stats_of_an_empty_folder_says_how_to_fill_it(tmp_path):
    with pytest.raises(InputError, match="compounds fetch"):
        stats(tmp_path)


def test_table_2_shows_first_outputs_for_compounds_that_all_systems_have():
    rows = [("tin can", "b", "first"), ("tin can", "b", "second"), ("tea cup", "b", "alone"), ("tin can", "a", "only")]
    outputs = pd.DataFrame(rows, columns=["item", "system", "output"])
    assert examples(outputs).to_numpy().tolist() == [["tin can", "b", "first"], ["tin can", "a", "only"]]
    with pytest.raises(InputError, match="tea cup"):
        examples(outputs, compounds=["tea cup"])
