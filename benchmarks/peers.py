"""Other tools to compare with, each in an environment of its own that is made on first use."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = {"bayesian-testing": "0.10.0", "gbstats": "0.8.0"}


def python_of(peer: str) -> Path:
    home = ROOT / f".venv-{peer}"
    python, ready = home / "bin" / "python", home / f"installed-{VERSIONS[peer]}"
    if not ready.exists():
        print(f"Installing {peer} in {home.name}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        install = ["install", "--quiet", "--disable-pip-version-check", f"{peer}=={VERSIONS[peer]}"]
        subprocess.run([python, "-m", "pip", *install], check=True)
        ready.touch()
    return python


def ask(peer: str, script: Path, question: Any) -> Any:
    """Run a script under the peer's Python, with JSON on its standard input and output."""
    # Isolated, so that the script's own folder cannot shadow a module of the peer's.
    command = [python_of(peer), "-I", script]
    done = subprocess.run(
        command, input=json.dumps(question), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)
