"""For tests of assignment and of other vendors' clients."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from sqlalchemy import select

from likelier.store.tables.log import events, refusals
from tests.support.needs import missing

PAGE = Path(__file__).parents[2] / "docs" / "integrations.md"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def code_under(heading):
    """The first block of code under a heading of the page."""
    after = PAGE.read_text(encoding="utf-8").split(f"# {heading}\n", 1)[1]
    return re.search(r"(?s)```\w+\n(.*?)```", after)[1]


def recipe(heading, url, ingest_key="", public_key=""):
    """That code, pointed at a server on loopback."""
    code = code_under(heading)
    assert "https://likelier.example.com" in code
    code = code.replace("https://likelier.example.com", url)
    return code.replace("INGEST_KEY", ingest_key).replace("PUBLIC_KEY", public_key)


def npm_install(folder, *packages):
    if not shutil.which("npm"):
        missing("Node and npm are not installed")
    quietly = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefer-offline"]
    subprocess.run(["npm", "install", "--prefix", folder, *quietly, *packages], check=True)


def logged(database):
    """Every event of the log, with its details unpacked."""
    with database.read() as connection:
        rows = connection.execute(select(events).order_by(*events.primary_key)).mappings()
        return [{**row, **json.loads(row["details"] or "{}")} for row in rows]


def refused(database):
    with database.read() as connection:
        return connection.execute(select(refusals).order_by(refusals.c.id)).all()
