"""Time the commands and the pages, at the usual size and at multiples of it. Linux only.

    python -m benchmarks.commands [--times 1 10 100] [--through command library] [--jobs paper mqm] [--only report page]
    python -m benchmarks.commands --start-up

A job is one kind of study, or a family of commands. Each command is one library call: "command" times it as a new
process, and "library" with its imports done. Pages are asked for over loopback, in the "command" pass.
"""

import argparse
import contextlib
import importlib
import json
import os
import pkgutil
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from functools import partial
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pandas as pd

import crowdjury
from benchmarks import dashboard, inputs
from benchmarks.measuring import answer_everything, served
from benchmarks.stored_votes import store_run
from benchmarks.timer import Timer
from crowdjury.market import people

_OPEN_TO_ALL = "--set workers.countries=[] --set workers.min_approval=0 --set quality.min_seconds_per_answer=0"
_LAZY_LIBRARIES = (
    "boto3",
    "alembic.script",
    "statsmodels.stats.multitest",
    "matplotlib.backends.backend_pdf",
    "openai",
)


def paper(timer):
    """The paper's study, through a market in another process."""
    command = timer.command
    command("init", f"init study {inputs.paper(timer.times)} {_OPEN_TO_ALL}", needed=True)
    command("preview", "preview study")
    command("plan", "plan study")
    command("run --simulate", "run study --simulate", largest=100 if timer.through == "command" else 10)
    with stand_in_model() as url:
        command("judge", f"judge study --model m --base-url {url} --yes", largest=10)
    with served(Path("market").absolute(), 1000 * timer.times) as (market, url):
        command("publish", f"publish study --endpoint {url} --yes", needed=True)
        command("poll, nothing new", "poll study")
        answer_everything(market)
        command("poll, all answers", "poll study", needed=True)
        command("status", "status study")
        command("review", "review study")
        command("top-up", "top-up study --yes")
        command("report", "report study")
        command("export", "export study", needed=True)
        command("analyze", "analyze study/export")
        command("analyze --method model", "analyze study/export --method model")
        command("backup", "backup study backup.zip", needed=timer.wants("restore"))
        command("restore", "restore backup.zip restored")
        command("erase", f"erase study {pd.read_csv('study/export/votes.csv', nrows=1)['worker'][0]} --yes")
        inputs.paraphrases(timer.times, 5, "gamma").to_csv("gamma.csv", index=False)
        command("add", "add study gamma.csv --yes")
        command("publish, after add", f"publish study --endpoint {url} --yes", needed=timer.wants("stop"))
        command("stop", "stop study")


def preset(task, write_inputs, timer, settings=""):
    """A study of one kind, with its pages. Its report is of votes that are written straight into its database."""
    command = timer.command
    command("init", f"init study {write_inputs(timer.times)} --task {task} {_OPEN_TO_ALL} {settings}", needed=True)
    shutil.copytree("study", "finished")
    command("preview", "preview study")
    command("plan", "plan study")
    command("run --simulate", "run study --simulate", largest=10)
    pages = timer.through == "command" and timer.wants("page")
    if pages or timer.wants("publish"):
        with served(Path("market").absolute(), 10_000 * timer.times) as (market, url):
            command("publish", f"publish study --endpoint {url} --yes", needed=True)
            if pages:
                workers_pages(timer, market, url)
    store_run(Path("finished"), 30 * timer.times)[0].database.engine.dispose()
    command("report", "report finished")
    command("export", "export finished", needed=timer.wants("analyze"))
    command("analyze", "analyze finished/export")
    if pages:
        dashboard_pages(timer)


def workers_pages(timer, market, url):
    invite = people.invite(market, "US")
    with httpx.Client(base_url=url, trust_env=False) as worker:
        worker.post(httpx.URL(invite.link).path, data={"consent": "yes"})
        timer.page("page, worker's list", partial(worker.get, "/"))
        place = worker.post("/accept").headers["location"]
        frame = re.search(
            r'<iframe[^>]* src="(.*?)"', timer.page("page, worker's frame", partial(worker.get, place)).text
        )
        task = timer.page("page, worker's task", partial(worker.get, unescape(frame[1])))
        if file := re.search(r'<(?:audio|img)[^>]* src="(.*?)"', task.text):
            timer.page("page, worker's file", partial(worker.get, task.url.join(unescape(file[1]))))

        def submit_and_take_the_next():
            nonlocal place
            worker.post("/mturk/externalSubmit", data={"assignmentId": place.rpartition("/")[2], "a": "b"})
            reply = worker.post("/accept")
            place = reply.headers["location"]
            return reply

        timer.page("page, worker submits", submit_and_take_the_next)


def dashboard_pages(timer):
    with contextlib.ExitStack() as stack:
        with timer.once("dashboard"):
            client, _ = stack.enter_context(dashboard.served(Path("finished")))
        for name in ("progress", "people", "outputs", "search", "adjudication", "results"):
            timer.page(f"page, dashboard's {name}", partial(client.get, dashboard.PAGES[name]))


def lab(timer):
    command = timer.command
    command("init --lab", f"init study {inputs.paper(timer.times)} --lab", needed=True)
    try:
        command("lab", "lab study ann bob cat", needed=True)
        command("lab, one more joins", "lab study dan")
        command("status", "status study")
    finally:
        command("market stop", "market stop study --live", needed=True)
    command("market start", "market start study --live", largest=1)
    command("stop", "stop study")


def files(timer):
    """The commands that need no study."""
    command = timer.command
    inputs.paper(timer.times)
    inputs.references_and_corpus(timer.times)
    command("demo", "demo", largest=1)
    command("catalogue", "catalogue de.po --language de", largest=1)
    command("score", "score outputs.csv references.csv")
    command("overlap", "overlap outputs.csv corpus.txt")
    command("compounds stats", "compounds stats data")
    command("compounds examples", "compounds examples outputs.csv")
    command("compounds mine", "compounds mine items.txt mined corpus.txt")
    command("compounds revise", "compounds revise data revised", needed=timer.wants("compounds finish"))
    if timer.wants("compounds finish"):
        pd.read_csv("revised/candidates.csv").assign(label="yes").to_csv("verdicts.csv", index=False)
        command("compounds finish", "compounds finish revised --verdicts verdicts.csv")
    command("compounds melodi", "compounds melodi data corpus.txt", largest=1)
    with stand_in_model() as url:
        options = f"--examples references.csv --model m --base-url {url} -n 1"
        command("compounds few-shot", f"compounds few-shot references.csv drawn.csv {options}", largest=10)


def market(timer):
    inputs.mturk_batch(timer.times)
    timer.command("inspect", "inspect batch.csv")

    def command(name, words="", **options):
        timer.command(f"market {name}", f"market {name} {words} --db market/market.db", **options)

    with contextlib.ExitStack() as stack:
        with timer.once("market serve"):
            opened, _ = stack.enter_context(served(Path("market").absolute(), 110 * timer.times))
        command("batch", "template.html batch-input.csv --reward 0.01 --assignments 3 --yes", needed=True)
        answer_everything(opened)
        command("results", "--out results.csv", needed=True)
        results = pd.read_csv("results.csv", dtype=str)
        results.assign(Approve="x").to_csv("reviewed.csv", index=False)
        command("review", "reviewed.csv")
        command("status")
        command("payouts")
        command("backup", "backup.db")
        command("cancel", "1")
        command("erase", f"{results['WorkerId'][0]} --yes")
        for name, words in (("invite", "--country US"), ("invites", ""), ("fund", "1"), ("key", ""), ("keys", "")):
            command(name, words, largest=1)
        for name in ("reinvite", "revoke"):
            command(name, results["WorkerId"][1], largest=1)
        for name in ("accept-loss", "recruit status"):
            command(name, largest=1)


JOBS = {
    "paper": paper,
    "lab": lab,
    "files": files,
    "market": market,
    "esa": partial(preset, "esa", inputs.translations, settings="--set collect.votes=2"),
    "mqm": partial(preset, "mqm", inputs.translations, settings="--set collect.votes=2"),
    "mos": partial(preset, "mos", inputs.clips),
    "mushra": partial(preset, "mushra", inputs.clips),
    "pictures": partial(preset, "pairwise", inputs.pictures),
    "rank": partial(preset, "rank", inputs.chat_answers),
    "best-worst": partial(preset, "best-worst", inputs.chat_answers),
    "category": partial(preset, "category", inputs.chat_answers),
}


class StandInModel(BaseHTTPRequestHandler):
    """Answers at once, as OpenAI's chat API does: with the first answer that the schema allows, or else with a text."""

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"]))).get("response_format")
        text = json.dumps(_first_allowed(asked["json_schema"]["schema"])) if asked else "a meaning"
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

    def log_message(self, *_):
        pass


def _first_allowed(schema):
    if "properties" in schema:
        return {name: _first_allowed(inner) for name, inner in schema["properties"].items()}
    return schema.get("enum", [""])[0]


@contextlib.contextmanager
def stand_in_model():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInModel) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def import_everything():
    names = [module.name for module in pkgutil.walk_packages(crowdjury.__path__, "crowdjury.")]
    for name in (*names, *_LAZY_LIBRARIES):
        importlib.import_module(name)


def print_table(job, options):
    columns = {}
    for times in options.times:
        for through in options.through:
            timer = Timer(times, through, options.only, options.limit)
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                try:
                    JOBS[job](timer)
                except (RuntimeError, subprocess.TimeoutExpired):  # the other jobs and sizes still count
                    traceback.print_exc(limit=0)
                    timer.cells["(the job ended early)"] = "here"
            columns[f"x{times} {through}"] = timer.cells
    print(f"\n| {job} |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in dict.fromkeys(name for cells in columns.values() for name in cells):
        print(f"| {name} |", " | ".join(cells.get(name, "") for cells in columns.values()), "|", flush=True)


def start_up():
    """Print medians of 11 interleaved runs, each against importing only the libraries that the command needs."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        crowdjury.init("study", inputs.paper(1))
        store_run(Path("study"), 30)[0].database.engine.dispose()
        baselines = {"--help": "typer", "status study": "typer, sqlmodel", "preview study": "typer, pandas, pydantic"}
        for words, libraries in baselines.items():
            sides = {("-m", "crowdjury", *words.split()): [], ("-c", f"import {libraries}"): []}
            for _ in range(11):
                for arguments, seconds in sides.items():
                    start = time.perf_counter()
                    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
                    seconds.append(time.perf_counter() - start)
            took, floor = map(statistics.median, sides.values())
            print(f"| `{words}` | {took * 1000:.0f} ms | {libraries}, {floor * 1000:.0f} ms | {took / floor:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10, 100], help="multiples of the usual size")
    parser.add_argument("--through", nargs="+", choices=["command", "library"], default=["command", "library"])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--only", nargs="+", default=[], help='names of commands, and "page" for the pages')
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a command is stopped")
    parser.add_argument("--start-up", action="store_true")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OPENAI_API_KEY"] = "stand-in"
    if options.start_up:
        start_up()
        return
    import_everything()
    for job in options.jobs:
        print_table(job, options)


if __name__ == "__main__":
    main()
