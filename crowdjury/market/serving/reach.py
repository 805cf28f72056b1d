"""Letting people on other machines reach a market: over the local network, or through a Cloudflare quick tunnel."""

import ipaddress
import queue
import re
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Literal

from crowdjury.errors import InputError, ServiceError

Reach = Literal["local", "network", "share"]

# cloudflared logs the tunnel's address once. Its errors name api.trycloudflare.com, which is no tunnel.
_TUNNEL_ADDRESS = re.compile(r"https://(?!api\.)[a-z0-9-]+\.trycloudflare\.com")
_TUNNEL_SECONDS = 40
_VIRTUAL_INTERFACE = re.compile("docker|br-|bridge|veth|virbr|vmnet|vbox|vethernet|u?tun|tap|wg", re.IGNORECASE)


@dataclass(frozen=True)
class Tunnel:
    url: str
    process: subprocess.Popen[str]

    def is_open(self) -> bool:
        return self.process.poll() is None


def network_address() -> str:
    """Return this machine's IPv4 address on its local network, from its interfaces and without sending anything."""
    import psutil

    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (name, ipaddress.IPv4Address(entry.address))
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET
    ]
    usable = [(name, address) for name, address in found if not (address.is_loopback or address.is_link_local)]
    if not usable:
        raise ServiceError("This machine is on no network. Connect it, or pass --local.")
    physical = [(name, address) for name, address in usable if not _VIRTUAL_INTERFACE.match(name)]
    addresses = [address for _, address in physical or usable]
    private = [address for address in addresses if address.is_private]
    return str((private or addresses)[0])


def cloudflared() -> str:
    if (path := shutil.which("cloudflared")) is None:
        raise InputError(
            "--share needs Cloudflare's program cloudflared, which is not on the PATH. Install it, or pass --network "
            "for people on your own network."
        )
    return path


@contextmanager
def tunnel(local_url: str) -> Iterator[Tunnel]:
    """Keep a quick tunnel to `local_url` open during the block. It also ends if this process is killed."""
    command = [sys.executable, "-P", "-m", __name__, cloudflared(), "tunnel", "--no-autoupdate", "--url", local_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, encoding="utf-8", errors="replace", **pipes)  # type: ignore[call-overload]
    outcome: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_log, args=(process.stdout, outcome), daemon=True).start()
    try:
        try:
            said = outcome.get(timeout=_TUNNEL_SECONDS)
        except queue.Empty:
            said = f"it gave no address within {_TUNNEL_SECONDS} seconds"
        if not _TUNNEL_ADDRESS.fullmatch(said):
            raise ServiceError(f"cloudflared did not open a tunnel ({said}). Try again, or pass --network or --local.")
        yield Tunnel(said, process)
    finally:
        process.stdin.close()
        process.wait()


def _read_log(log: IO[str], outcome: queue.SimpleQueue[str]) -> None:
    """Give the tunnel's address, or else the log's last line. Reading to the end keeps cloudflared from blocking."""
    last = ""
    with log:
        for line in log:
            if found := _TUNNEL_ADDRESS.search(line):
                outcome.put(found[0])
            last = line.strip() or last
    outcome.put(last)


def _run_while_input_is_open(command: list[str]) -> None:
    """Run a program until it ends or the process that holds our standard input does, however that dies."""
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def watch() -> None:
        sys.stdin.buffer.raw.read()  # type: ignore[union-attr]  # unbuffered, so that exiting need not wait for a lock
        child.kill()

    threading.Thread(target=watch, daemon=True).start()
    child.wait()


if __name__ == "__main__":
    _run_while_input_is_open(sys.argv[1:])
