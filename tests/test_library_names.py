"""Every module, function and source file that the docs name exists, and `--help` sorts every command."""

import ast
import pkgutil
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest
from typer.testing import CliRunner

import crowdjury
from crowdjury.cli.main import app
from tests.study.lab import new_study, outputs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DOTTED = re.compile(r"(?<![\w./-])crowdjury(?:\.[A-Za-z_]\w*)+")
PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
ANY_BLOCK = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
RELEASE_0_1 = {
    "crowdjury.api.compounds": "fetch stats examples",
    "crowdjury.api.compounds_sets": "revise mine finish",
    "crowdjury.api.compounds_systems": "train t5 few_shot",
    "crowdjury.api.compounds_melodi": "melodi",
    "crowdjury.api.prolific": "recruit status pause settle",
}


def find(name):
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return None


def missing_names(text):
    """Return the dotted names, the imports, and the names said to be in a module, that do not exist."""
    names = DOTTED.findall(text)
    for block in PYTHON_BLOCK.findall(text):
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("crowdjury"):
                names += [f"{node.module}.{alias.name}" for alias in node.names]
    missing = [name for name in names if find(name) is None]
    for sentence in re.split(r"(?<=[.|])\s*\n|(?<=\.) |\n\n", ANY_BLOCK.sub("", text)):
        modules = [name for name in DOTTED.findall(sentence) if isinstance(find(name), ModuleType)]
        for name in re.findall(r"`([A-Za-z_]\w*)(?:\(.*?\))?`", sentence) if modules else ():
            if not any(find(f"{module}.{name}") or module.endswith(f".{name}") for module in modules):
                missing.append(f"{name} in {' or '.join(modules)}")
    return missing


def test_every_library_name_in_the_docs_exists():
    missing = {page.name: missing_names(page.read_text(encoding="utf-8")) for page in PAGES}
    assert {page: names for page, names in missing.items() if names} == {}


def test_a_name_that_does_not_exist_would_be_found():
    text = "Call `crowdjury.scores`. `fetch` and `tune` are in\n`crowdjury.api.compounds`.\n"
    text += "```python\nfrom crowdjury.api import compounds, nothing\n```\n"
    assert missing_names(text) == ["crowdjury.scores", "crowdjury.api.nothing", "tune in crowdjury.api.compounds"]


def test_every_source_file_that_the_docs_name_exists():
    tops = ("crowdjury", "tests", "benchmarks", "docs")
    files = [path for top in tops for path in ROOT.glob(f"{top}/**/*.py")]
    folders = {path.parent.name for path in files}  # other projects' files, such as amti/settings.py, are not ours
    for page in PAGES:
        for name, folder in re.findall(r"(?<![\w./])((\w+)(?:/\w+)+\.py)\b", page.read_text(encoding="utf-8")):
            assert folder not in folders or any(path.match(name) for path in files), f"{page.name}: {name}"


def test_the_public_names_and_those_of_the_first_release_can_be_imported():
    names = [f"crowdjury.{name}" for name in crowdjury.__all__]
    names += [f"{module}.{name}" for module, functions in RELEASE_0_1.items() for name in functions.split()]
    assert [name for name in names if not callable(find(name))] == []


@pytest.mark.parametrize("group", [[], ["market"], ["compounds"]], ids=str)
def test_help_lists_every_command_under_its_job(group):
    shown = CliRunner().invoke(app, [*group, "--help"])
    assert shown.exit_code == 0
    assert len(re.findall(r"^\S.*:$", shown.output, re.MULTILINE)) > 3
    assert "Other commands" not in shown.output


def test_the_command_line_and_status_import_no_large_library_that_they_do_not_use(tmp_path):
    crowdjury.run(new_study(tmp_path / "study", outputs(1)), simulate=True)
    script = (
        "import sys, crowdjury.cli.main; print(*sys.modules); str(crowdjury.status(sys.argv[1])); print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "study"], text=True)
    for_help, for_status = (set(line.split()) for line in printed.splitlines())
    assert not for_help & {"pydantic", "sqlalchemy", "babel"}
    assert not for_status & {"numpy", "pandas", "jinja2", "rich", "boto3", "httpx", "chardet"}
