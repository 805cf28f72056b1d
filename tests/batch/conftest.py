import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import Page

from crowdjury.api import market as operate
from crowdjury.clock import VirtualClock
from crowdjury.files.tables import read_table
from crowdjury.market import server
from crowdjury.market.store import open_market
from tests.market.conftest import site, stage  # noqa: F401
from tests.market.stage import Stage, Worker, fields

_titles = (f"Task {number}" for number in itertools.count())


@dataclass
class Desk:
    """A market, and a worker's browser that has joined it."""

    stage: Stage
    folder: Path
    worker: Worker
    page: Page

    def publish(self, template, inputs=None, **options):
        """Publish a template, given as text or a path, and return the frame of its first HIT."""
        if isinstance(template, str):
            (self.folder / "template.html").write_text(template, encoding="utf-8")
            template = self.folder / "template.html"
        inputs = pd.DataFrame([inputs]) if isinstance(inputs, dict) else inputs
        db = self.folder / "market.db"
        operate.batch(template, inputs, db=db, reward="0.01", title=next(_titles), **options)
        return self.start()

    def start(self):
        self.assignment_id = self.worker.accept()
        self.page.goto(f"{self.stage.url}/assignments/{self.assignment_id}")
        return self.page.frame_locator("#task")

    def from_api(self):
        """Wait for the submission, and return its fields, or the values of its <crowd-form>."""
        self.page.wait_for_url("**/?notice=*")
        posted = {name: values[0] for name, values in fields(self.stage.assignment(self.assignment_id)).items()}
        return json.loads(posted["taskAnswers"])[0] if list(posted) == ["taskAnswers"] else posted

    def from_file(self):
        """Return the answers in the latest batch's results file."""
        path = self.folder / f"{self.assignment_id}.csv"
        operate.write_results(None, path, db=self.folder / "market.db")
        (row,) = read_table(path, strip=False).frame.to_dict("records")
        return {name.removeprefix("Answer."): cell for name, cell in row.items() if name.startswith("Answer.")}


@pytest.fixture(scope="module")
def shared_desk(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    with open_market(folder / "market.db", clock=VirtualClock(), sandbox=True) as market, server.running(market) as url:
        staged = Stage(market, url)
        worker = staged.worker()
        with browser.new_context() as context:
            context.set_default_timeout(10_000)
            context.add_cookies([{"name": c.name, "value": c.value, "url": url} for c in worker.cookies.jar])
            yield Desk(staged, folder, worker, context.new_page())


@pytest.fixture
def desk(shared_desk):
    """No page may throw, and no test leaves work behind for the next."""
    errors = []

    def remember(error):
        errors.append(error)

    shared_desk.page.on("pageerror", remember)
    yield shared_desk
    shared_desk.page.remove_listener("pageerror", remember)
    if "/assignments/" in shared_desk.page.url:
        shared_desk.page.evaluate("fetch(location.pathname + '/return', {method: 'POST'}).then(() => null)")
        for hit in shared_desk.stage.mturk.list_hits(MaxResults=100)["HITs"]:
            shared_desk.stage.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert errors == []
