"""Programs that we did not write: the AWS CLI, the JavaScript SDK, and nginx with the configuration in the guide."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from pathlib import Path

import httpx
import pytest

from crowdjury.market import people
from crowdjury.protocol.questions import wrap_html
from tests.market.stage import PAGE, TERMS, client, fields

HERE = Path(__file__).parent
HIT = TERMS | {"LifetimeInSeconds": 600, "MaxAssignments": 2, "Question": wrap_html(PAGE)}


def program(name):
    return shutil.which(os.environ.get(f"CROWDJURY_TEST_{name.upper()}", name)) or pytest.skip(
        f"no {name} on the PATH; install it or set CROWDJURY_TEST_{name.upper()}"
    )


@pytest.fixture
def environment(site):
    keys = {"AWS_ACCESS_KEY_ID": site.key.access_key_id, "AWS_SECRET_ACCESS_KEY": site.key.secret_access_key}
    return os.environ | keys | {"AWS_DEFAULT_REGION": "us-east-1", "NO_PROXY": "127.0.0.1"}


@pytest.fixture
def aws(site, environment):
    def run(*words):
        command = [program("aws"), "mturk", *words, "--endpoint-url", site.url]
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout or "{}")

    return run


def test_the_aws_cli_creates_a_hit(site, aws):
    assert site.state(aws("create-hit", "--cli-input-json", json.dumps(HIT))["HIT"]) == ("Assignable", 2, 0, 0)


@pytest.mark.slow
def test_the_aws_cli_runs_a_whole_life_cycle(site, aws):
    hit_id = aws("create-hit", "--cli-input-json", json.dumps(HIT))["HIT"]["HITId"]
    site.worker().work(say="from a shell")
    (done,) = aws("list-assignments-for-hit", "--hit-id", hit_id)["Assignments"]
    aws("approve-assignment", "--assignment-id", done["AssignmentId"])
    aws("update-expiration-for-hit", "--hit-id", hit_id, "--expire-at", "0")
    aws("delete-hit", "--hit-id", hit_id)
    assert (fields(done), site.balance()) == ({"say": ["from a shell"]}, ("99.90", "0.00"))
    assert site.state({"HITId": hit_id})[0] == "Disposed"


@pytest.mark.skipif(
    "CROWDJURY_TEST_NODE_PROJECT" not in os.environ,
    reason="set CROWDJURY_TEST_NODE_PROJECT to a folder where you ran: npm install @aws-sdk/client-mturk",
)
def test_the_javascript_sdk_runs_a_whole_life_cycle(site, environment):
    command = [program("node"), HERE / "life_cycle.mjs", site.url, json.dumps(HIT)]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
        hit_id = script.stdout.readline().strip()
        site.worker().work(say="from node")
        seen = json.loads(script.communicate("go\n", timeout=60)[0])
    assert (seen["repeated"], seen["listed"]) == ("AWS.MechanicalTurk.HitAlreadyExists", ["Assignable"])
    assert (fields(seen), site.balance()) == ({"say": ["from node"]}, ("99.85", "0.00"))
    assert site.state({"HITId": hit_id})[0] == "Disposed"


@pytest.fixture
def proxy(site, tmp_path):
    """The guide's nginx server on a loopback port, with a certificate of its own. Gives its URL."""
    nginx, openssl = program("nginx"), program("openssl")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout privkey.pem -out fullchain.pem"
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([openssl, *request.split(), *names], cwd=tmp_path, capture_output=True, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    guide = (HERE.parents[1] / "docs" / "run-a-market.md").read_text(encoding="utf-8")
    recipe = re.search(r"```nginx\n(.*?)```", guide, re.DOTALL)[1]
    recipe = recipe.replace("listen 443", f"listen 127.0.0.1:{port}").replace("http://127.0.0.1:8000", site.url)
    recipe = recipe.replace("/etc/letsencrypt/live/jury.example.org", str(tmp_path))
    spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{{spools}{recipe}}}"
    )
    with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as running:
        try:
            while running.poll() is None and not (tmp_path / "pid").exists():
                time.sleep(0.02)
            yield f"https://127.0.0.1:{port}"
        finally:
            running.terminate()


def test_the_documented_tls_proxy_carries_signatures_and_workers(site, proxy, tmp_path):
    site.market.configure(public_url=proxy + "/")
    certificate = str(tmp_path / "fullchain.pem")
    mturk = client(proxy, site.key, verify=certificate)
    hit_id = mturk.create_hit(**HIT)["HIT"]["HITId"]
    trust = ssl.create_default_context(cafile=certificate)
    with httpx.Client(base_url=proxy, verify=trust, trust_env=False, headers={"Origin": proxy}) as rater:
        cookie = rater.post(people.invite(site.market, "US").link, data={"consent": "yes"}).headers["set-cookie"]
        assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
        page = rater.post("/accept", follow_redirects=True)
        assert "turkSubmitTo=https%3A%2F%2F127.0.0.1" in page.text
        rater.post(
            "/mturk/externalSubmit", data={"assignmentId": page.url.path.rpartition("/")[2], "say": "x" * 1_500_000}
        )
    assert mturk.list_assignments_for_hit(HITId=hit_id)["NumResults"] == 1
