"""Load from wrk, on loopback."""

import json
import random
import secrets
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

CONNECTIONS = 32
_SCRIPT = Path(__file__).with_name("requests.lua")


class Load(NamedTuple):
    rate: float  # successful requests a second
    p99: float  # milliseconds


def random_unit() -> str:
    """Like those of requests.lua."""
    return f"{random.getrandbits(31):08x}{random.getrandbits(31):08x}"


def replay(url: str, bodies: Sequence[object], authorization: str, seconds: int) -> Load:
    """Sends these in turn as JSON, from a random one on."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"{json.dumps(body)}\n" for body in bodies)
        file.flush()
        return run(url, file.name, authorization, seconds)


def run(url: str, kind: str, authorization: str, seconds: int) -> Load:
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "30s", "-s", str(_SCRIPT)]
    command = ["wrk", *options, url, "--", kind, authorization, str(secrets.randbits(31))]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    requests, micros, p99, failed = map(int, output.rpartition("RESULT")[2].split())
    if failed:
        print(f"({failed} of {requests} requests to {url} failed, and are not counted)")
    return Load((requests - failed) / micros * 1e6, p99 / 1000)
