"""The released commit, run from this repository's history."""

import subprocess
import sys
from pathlib import Path

from tests.support.processes import Server, environment

COMMIT = "1cbd979"


class Release:
    def __init__(self, folder):
        """Unpacks it into the folder, laid out as an installation would be."""
        root, package = Path(__file__).parents[2], Path(folder, "likelier")
        for source, target in [("platform/likelier", ""), ("migrations",) * 2, ("templates",) * 2]:
            (package / target).mkdir()
            archive = subprocess.check_output(["git", "archive", f"{COMMIT}:{source}"], cwd=root)
            subprocess.run(["tar", "-x", "-C", package / target], input=archive, check=True)
        self.command = "env", f"PYTHONPATH={folder}", sys.executable, "-m", "likelier"

    def run(self, database_url, *arguments):
        env = environment(database_url=database_url)
        return subprocess.check_output([*self.command, *arguments], env=env, text=True).strip()

    def server(self, database_url, **options):
        return Server(database_url, command=(*self.command, "serve"), **options)
