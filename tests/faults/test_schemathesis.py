"""Requests generated from our own OpenAPI document never get a 500."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.api import counts

EXAMPLES = os.environ.get("EXAMPLES", "8")  # for each operation; the long form: EXAMPLES=200


def test_no_request_is_a_server_error(server, server_api, admin_key, tmp_path):
    server_api.create()
    server_api.send(counts("A", 50, 1000), counts("B", 65, 1000))
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"path.key" = "checkout"\n')
    command = [
        Path(sys.executable).with_name("schemathesis"),
        *("run", f"{server.url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {admin_key}"),
        *("--checks", "not_a_server_error", "--phases", "fuzzing"),
        *("--max-examples", EXAMPLES, "--seed", "1", "--suppress-health-check", "all"),
        # A generated destination would be some stranger's host.
        *("--exclude-path-regex", "destinations"),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout[-8000:]
    assert "Traceback" not in server.output
