"""Fixtures that the whole suite shares."""

import gc
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No test may find real credentials or ask a metadata service for some.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_SHARED_CREDENTIALS_FILE=os.devnull, AWS_CONFIG_FILE=os.devnull)
for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "PROLIFIC_TOKEN"):
    os.environ.pop(name, None)
# The suite starts many processes, and without cached bytecode each would compile pandas anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
gc.set_threshold(5000)  # as the command does

settings.register_profile(
    "quick", derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data and schemas beside the checkout, which the project does not ship."""
    folder = Path(os.environ.get("CROWDJURY_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("third-party test data is absent; set CROWDJURY_TEST_DATA to its folder")
    return folder


@pytest.fixture
def postgres_url():
    """A new, empty database on the server named by CROWDJURY_TEST_POSTGRES."""
    server = os.environ.get("CROWDJURY_TEST_POSTGRES")
    if not server:
        pytest.skip("no PostgreSQL server; set CROWDJURY_TEST_POSTGRES to postgresql://USER@HOST:PORT/postgres")
    import psycopg

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{server.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """Where to put a new database: once on SQLite, once on PostgreSQL."""
    return str(tmp_path / "test.db") if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture(scope="session")
def chromium():
    """A real browser, from CROWDJURY_TEST_CHROMIUM or the PATH. The headless build opens a page in half the time."""
    chosen = os.environ.get("CROWDJURY_TEST_CHROMIUM", "chromium-headless-shell")
    names = (chosen, "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("no Chromium on the PATH; install it or set CROWDJURY_TEST_CHROMIUM")
    return path


@pytest.fixture(scope="module")
def browser(chromium):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Names other than loopback's do not resolve, so no page can reach another host.
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        # An animated scroll may still be under way when a test presses its next key.
        arguments = ["--disable-quic", "--disable-smooth-scrolling", rules]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture(scope="session")
def cli():
    """Run the real command in a new process. Unless `ok=False`, it must succeed; it never shows a traceback."""

    def run(*args, ok=True, input="", env=None, cwd=None):
        command = [sys.executable, "-m", "crowdjury", *map(str, args)]
        done = subprocess.run(
            command, input=input, env={**os.environ, **(env or {})}, cwd=cwd, capture_output=True, encoding="utf-8"
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run
