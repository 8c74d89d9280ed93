import os
import re
import signal
import subprocess

from tests.support.processes import environment, free_port, wait_for


def test_the_first_screen_leads_from_a_clone_to_a_verdict(clone, tmp_path):
    port = free_port()
    readme = (clone / "README.md").read_text().replace(":8000", f":{port}")
    first, second = re.findall(r"```sh\n(.*?)```", readme, re.DOTALL)[:2]
    # Compiling every installed module would take most of the time.
    env = environment() | {"ARGS": f"--port {port}", "PIP_NO_COMPILE": "0", "MAKEFLAGS": ""}
    log = tmp_path / "log"
    with log.open("w") as output:
        server = subprocess.Popen(
            first, shell=True, cwd=clone, env=env, stdout=output, start_new_session=True
        )
    try:
        wait_for(lambda: "/setup/" in log.read_text() or server.poll() is not None, 400)
        assert str(clone / "likelier.db") in log.read_text()
        ready = ["curl", "--silent", "--fail", f"http://127.0.0.1:{port}/healthz"]
        wait_for(lambda: subprocess.run(ready, check=False).returncode == 0, 90)
        shown = subprocess.check_output(["sh", "-e", "-c", second], cwd=clone, env=env, text=True)
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    assert "0.9245" in shown
    assert "keep collecting" in shown.lower()
