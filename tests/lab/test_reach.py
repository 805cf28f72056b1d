"""Serving other machines. cloudflared is a stand-in program here, and every request goes to loopback."""

import os
import sys
import time
from urllib.parse import urlsplit

import psutil
import pytest

import crowdjury
from crowdjury.errors import CrowdjuryError
from crowdjury.market.serving.reach import network_address
from tests.lab.colleagues import Colleague, new_lab

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for cloudflared is a shell script")

OPENS = """#!/bin/sh
echo "$$ $*" > "$0.called"
echo 'INF Requesting new quick Tunnel on trycloudflare.com...' >&2
echo 'INF |  Your quick Tunnel has been created! Visit it at (it may take some time to be reachable):  |' >&2
echo "INF |  https://stand-in-$$.trycloudflare.com  |" >&2
exec /bin/sleep 120
"""
FAILS = """#!/bin/sh
echo 'failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host' >&2
exit 1
"""


def ends(process):
    deadline = time.monotonic() + 30
    try:
        while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(0.05)
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_share_opens_a_tunnel_that_lives_as_long_as_the_site(folder, tmp_path, monkeypatch):
    program = tmp_path / "bin" / "cloudflared"
    program.parent.mkdir()
    monkeypatch.setenv("PATH", str(program.parent))
    with pytest.raises(CrowdjuryError, match="not on the PATH"):
        crowdjury.lab(new_lab(folder, 1), "ann", reach="share")
    program.write_text(FAILS)
    program.chmod(0o700)
    with pytest.raises(CrowdjuryError, match=r"did not open a tunnel.*no such host"):
        crowdjury.lab(folder, "ann", reach="share")

    program.write_text(OPENS)
    link = crowdjury.lab(folder, "ann", reach="share").links["ann"]
    pid, *arguments, local = program.with_suffix(".called").read_text().split()
    assert arguments == ["tunnel", "--no-autoupdate", "--url"] and urlsplit(local).hostname == "127.0.0.1"
    assert link.startswith(f"https://stand-in-{pid}.trycloudflare.com/join/")
    assert len(Colleague(local + urlsplit(link).path).pages()) == 1
    assert crowdjury.lab(folder).links["ann"] == link

    tunnel = psutil.Process(int(pid))
    site = tunnel.parent().parent()
    assert site.ppid() == os.getpid()
    site.kill()
    assert ends(tunnel)
    assert crowdjury.status(folder).state == "halted"


def test_the_network_is_served_only_on_request(folder):
    try:
        address = network_address()
    except CrowdjuryError:
        pytest.skip("this machine has no network interface")

    def listens_on(port):
        connections = (
            c
            for child in psutil.Process().children()
            if child.status() != psutil.STATUS_ZOMBIE
            for c in child.net_connections()
        )
        return [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN and c.laddr.port == port]

    wide = urlsplit(crowdjury.lab(new_lab(folder, 1), "ann", reach="network").links["ann"])
    assert (wide.hostname, listens_on(wide.port)) == (address, ["0.0.0.0"])
    local = crowdjury.lab(folder, reach="local").links["ann"]
    assert (local, listens_on(wide.port)) == (f"http://127.0.0.1:{wide.port}{wide.path}", ["127.0.0.1"])
