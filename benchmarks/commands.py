"""How long commands take, against importing the libraries that each needs."""

import compileall
import subprocess
import sys
import time
from collections.abc import Iterator
from statistics import median

import likelier
from benchmarks.table import Row
from tests.support.processes import LIKELIER

NEEDS = {
    "--help": "click",
    "compare 50/1000 65/1000": "click, rich.console, scipy.special",
}


def rows() -> Iterator[Row]:
    compileall.compile_dir(likelier.__path__[0], quiet=1)  # as pip does when it installs
    for arguments, libraries in NEEDS.items():
        commands = [LIKELIER, *arguments.split()], [sys.executable, "-c", f"import {libraries}"]
        rounds = ([_seconds(command) for command in commands] for _ in range(21))
        ours, theirs = map(median, zip(*rounds, strict=True))
        against = f"importing {libraries}: {theirs * 1000:.0f} ms"
        yield Row(
            f"`likelier {arguments}`", f"{ours * 1000:.0f} ms", against, ours / theirs, None, 1.5
        )


def _seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start
