"""The time of a rehearsal, the orchestrator against a plain boto3 loop over a slow line, and a very large study.

python -m benchmarks.orchestrator rehearsal [--hits 1100] [--against CHECKOUT]
python -m benchmarks.orchestrator speed [--hits 2000] [--latency 0.05]
python -m benchmarks.orchestrator memory [--hits 100000]
"""

import argparse
import json
import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import boto3
import pandas as pd

import crowdjury
from benchmarks.measuring import answer_everything, measure, served
from crowdjury.hits.study import load_study
from crowdjury.orchestrator.plan import first_pages
from crowdjury.templates.page import Renderer, html_question

ANY_SPEED = "quality.min_seconds_per_answer=0"  # `answer_everything` takes no time over a page


def write_outputs(folder, items):
    """Write the paper's design: five outputs from each of two systems for every item, which make one HIT."""
    rows = [(f"item {item}", "ab"[n // 5], f"text {item}.{n}") for item in range(items) for n in range(10)]
    pd.DataFrame(rows, columns=["item", "system", "output"]).to_csv(folder / "outputs.csv", index=False)
    return folder / "outputs.csv"


def rehearsal(folder, hits, against):
    """Time `run --simulate`. Another checkout's runs at the same time, so that both meet the same load."""
    outputs = write_outputs(folder, hits)
    checkouts = {"this": Path(__file__).parents[1]}
    if against:
        checkouts["against"] = against.resolve()

    def start(name, *words):
        environment = os.environ | {"PYTHONPATH": str(checkouts[name])}
        command = [sys.executable, "-m", "crowdjury", *words]
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)

    for name in checkouts:
        start(name, "init", name, outputs).wait()
    began, found = time.perf_counter(), {"hits": hits}
    running = {start(name, "run", name, "--simulate").pid: name for name in checkouts}
    while running:
        pid, status, usage = os.wait4(-1, 0)
        if status:
            raise RuntimeError(f"The rehearsal of {checkouts[running[pid]]} failed.")
        seconds = {"seconds": time.perf_counter() - began, "cpu_seconds": usage.ru_utime + usage.ru_stime}
        found[running.pop(pid)] = {name: round(value, 1) for name, value in seconds.items()}
    return found


class SlowLine(socketserver.BaseRequestHandler):
    """Relays one connection to the market, and holds back the start of each request."""

    def handle(self):
        with socket.create_connection(self.server.market) as market, suppress(OSError):
            for end in (self.request, market):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.relay_replies, args=(market,), daemon=True).start()
            while data := self.request.recv(2**16):
                if data.startswith(b"POST "):
                    time.sleep(self.server.latency)
                market.sendall(data)

    def relay_replies(self, market):
        with suppress(OSError):
            while data := market.recv(2**16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_WR)


@contextmanager
def slowed(url, latency):
    """Give a loopback URL that leads to `url` with `latency` seconds added to every call."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowLine, bind_and_activate=False) as server:
        server.market, server.latency = (urlsplit(url).hostname, urlsplit(url).port), latency
        server.daemon_threads, server.request_queue_size = True, 256
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@contextmanager
def timed(seconds, step):
    start = time.perf_counter()
    yield
    seconds[step] = round(time.perf_counter() - start, 1)


def plain_loop(folder, market, url):
    """What a careful script does: one call after another, with no tokens and no database."""
    keys = {name.lower(): os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    client = boto3.client("mturk", "us-east-1", endpoint_url=url, **keys)
    study, seconds = load_study(folder), {}
    stage = study.design.judging
    renderer = Renderer(stage.form, stage.brief)
    pages = [html_question(renderer.html(units)) for units in first_pages(study, stage)]
    terms = {"Title": "Judge", "Description": "Judge", "Reward": "0.10", "AssignmentDurationInSeconds": 1200}
    with timed(seconds, "publish"):
        made = [client.create_hit(**terms, Question=page, MaxAssignments=3, LifetimeInSeconds=86_400) for page in pages]
    answer_everything(market)
    with timed(seconds, "collect"):
        for hit in made:
            for assignment in client.list_assignments_for_hit(HITId=hit["HIT"]["HITId"])["Assignments"]:
                client.approve_assignment(AssignmentId=assignment["AssignmentId"])
    return seconds


def ours(folder, market, url):
    seconds = {}
    with timed(seconds, "publish"):
        crowdjury.publish(folder, endpoint=url, confirm=True)
    answer_everything(market)
    with timed(seconds, "collect"):
        status = crowdjury.poll(folder)
    if status.state != "done":
        raise RuntimeError(f"The study did not finish: {status}")
    return seconds


def speed(folder, hits, latency):
    study, found = folder / "study", {}
    measure("init", study, write_outputs(folder, hits), "--set", ANY_SPEED)
    for name, requester in (("crowdjury", ours), ("plain_loop", plain_loop)):
        with served(folder / name, hits) as (market, url), slowed(url, latency) as slow_url:
            found[name] = requester(study, market, slow_url)
    ratio = sum(found["plain_loop"].values()) / sum(found["crowdjury"].values())
    return {"hits": hits, **found, "ratio": round(ratio, 1)}


def memory(folder, hits):
    study, steps = folder / "study", {}
    with served(folder / "market", hits) as (market, url):
        commands = {
            "init": ("init", study, write_outputs(folder, hits), "--set", ANY_SPEED),
            "publish": ("publish", study, "--endpoint", url, "--yes"),
            "run": ("run", study, "--endpoint", url, "--yes"),
            "status": ("status", study),
            "report": ("report", study),
        }
        for name, command in commands.items():
            if name == "run":
                answer_everything(market)
            steps[name] = measure(*command)
            print(name, steps[name], flush=True)
    status = crowdjury.status(study)
    return {"hits": status.hits, "assignments": status.assignments, "state": status.state, **steps}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["rehearsal", "speed", "memory"])
    parser.add_argument("--hits", type=int)
    parser.add_argument("--latency", type=float, default=0.05)
    parser.add_argument("--against", type=Path, help="A checkout of another release.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "rehearsal":
            found = rehearsal(Path(scratch), options.hits or 1100, options.against)
        elif options.what == "speed":
            found = speed(Path(scratch), options.hits or 2000, options.latency)
        else:
            found = memory(Path(scratch), options.hits or 100_000)
    print(json.dumps(found, indent=2))


if __name__ == "__main__":
    main()
