"""Real Likelier processes on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx

LIKELIER = str(Path(sys.executable).with_name("likelier"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=30):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} seconds"
        time.sleep(0.05)
    return value


def environment(**settings):
    """This process's environment, with only the given Likelier settings."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("LIKELIER_")}
    return others | {f"LIKELIER_{name.upper()}": str(value) for name, value in settings.items()}


class Server:
    """`likelier serve`. Keyword arguments are settings, such as look_every=0.2."""

    def __init__(self, database_url, *, workers=1, command=(LIKELIER, "serve"), **settings):
        self.database_url = database_url
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [*command, "--port", str(self.port), "--workers", str(workers)]
        self.environment = environment(database_url=database_url, **settings)
        self.process = None
        self._folder = tempfile.TemporaryDirectory(prefix="likelier-server-")
        self._log = Path(self._folder.name, "log")

    def __enter__(self):
        return self.start()

    def __exit__(self, *failure):
        self.kill()
        if failure[0]:
            print(self.output)
        self._folder.cleanup()

    @property
    def output(self):
        return self._log.read_text()

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command,
                env=self.environment,
                cwd=self._folder.name,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            wait_for(self._answers, 90)
        except BaseException:
            self.kill()
            raise
        return self

    def stop(self):
        """Asks it to finish, as a service manager would. Returns its exit code."""
        self.process.terminate()
        return self.process.wait(40)

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not self._listens())

    def pids(self):
        """Its own and its workers'. Linux only."""
        pid = self.process.pid
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return [pid, *(int(child) for each in lists for child in each.read_text().split())]

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, verify=False)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _answers(self):
        assert self.process.poll() is None, self.output
        return self._listens() and httpx.get(f"{self.url}/healthz", verify=False).is_success
