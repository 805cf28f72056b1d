"""The docs say what the product does: references are current, links lead somewhere, and the commands run."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import crowdjury
from crowdjury.market import embedded

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_reference_pages_match_the_code():
    for name, write in runpy.run_path(str(ROOT / "docs" / "generate.py"))["PAGES"].items():
        assert text_of(ROOT / "docs" / name) == write(), "run: python docs/generate.py"


def test_every_link_between_pages_leads_somewhere():
    for page in PAGES:
        for target, _, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(#([^)]*))?\)", text_of(page)):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE) if anchor else [""]
            assert anchor in {re.sub(r"[^\w\- ]", "", h).lower().replace(" ", "-") for h in headings}, (
                page.name,
                anchor,
            )


def test_the_readmes_finding_is_what_analyze_gives(shared):
    printed = " ".join(str(crowdjury.analyze(shared / "data" / "judges" / "mtbench" / "votes.csv")).split())
    quoted = re.search(r"^```text\n(.*?)^```", text_of(ROOT / "README.md"), re.MULTILINE | re.DOTALL)[1].splitlines()
    assert len(quoted) == 9
    assert [line for line in quoted if " ".join(line.split()) not in printed] == []


@pytest.mark.guides
@pytest.mark.parametrize("page", [p for p in PAGES if p.exists() and BLOCK.search(text_of(p))], ids=lambda p: p.stem)
def test_a_guide_runs_as_written(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    try:
        for language, code in BLOCK.findall(text_of(page)):
            command = ["bash", "-euo", "pipefail", "-c", code] if language == "sh" else [sys.executable, "-c", code]
            done = subprocess.run(command, cwd=tmp_path, env=env, input="", capture_output=True, encoding="utf-8")
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    finally:
        for database in tmp_path.rglob("market.db"):
            embedded.stop(database.parent)
