"""Installed outside the checkout, the package brings its templates and migrations."""

import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.api import Api
from tests.support.processes import Server, environment


def run(*command, **options):
    return subprocess.check_output(command, text=True, **options).strip()


def as_wheel(clone):
    wheels = clone.with_name("wheels")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", wheels, clone)
    [wheel] = wheels.iterdir()
    return wheel


def as_git_url(clone):
    author = ["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
    for step in (["init", "-q"], ["add", "."], [*author, "commit", "-q", "-m", "All"]):
        run("git", *step, cwd=clone)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_it_serves_once_installed(clone, tmp_path, package):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", home / "bin/python"
    run(*pip, "install", "--no-deps", package(clone))
    shutil.rmtree(clone)
    # It borrows the dependencies. A path added this way does not bring the editable install.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = run(home / "bin/python", "-c", "import likelier.templates as t; print(t.__file__)")
    assert found.startswith(str(home))

    url, likelier = f"sqlite:///{tmp_path}/likelier.db", home / "bin/likelier"
    with Server(url, command=(likelier, "serve")) as server:
        key = run(likelier, "keys", "create", "--role", "admin", env=environment(database_url=url))
        with server.client(key) as http:
            Api(http).create()
            for path in ("/", "/experiments/checkout", "/api/docs", "/static/app.css"):
                assert http.get(path).status_code == 200, path
