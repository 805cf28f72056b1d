import pytest

import crowdjury
from tests.lab.colleagues import market_of, new_lab
from tests.market.in_process import command, serve_in_thread
from tests.study.lab import outputs


@pytest.mark.parametrize("task", ["accept", "likert", "mqm", "rank"])
def test_a_lab_can_be_reported_exported_and_grown_before_anyone_answers(folder, tmp_path, task):
    frame = outputs(2, ("a", "b", "c", "d"), each=1).drop(columns="label")
    new_lab(folder, frame=frame.query("system != 'd'"), task=task)
    serve_in_thread(market_of(folder))
    crowdjury.lab(folder, "ann")
    assert "no votes yet" in crowdjury.report(folder).findings[0]
    crowdjury.export(folder)
    frame.query("system == 'd'").to_csv(tmp_path / "more.csv", index=False)
    assert f"Next: crowdjury lab {folder}" in command("add", folder, tmp_path / "more.csv").stdout
