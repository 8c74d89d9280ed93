import json

import pytest


class Importer:
    """`likelier import` into the experiment "test", on files made from their content."""

    def __init__(self, cli, folder):
        self.cli, self.folder, self.made = cli, folder, 0

    def file(self, content, name=None):
        self.made += 1
        path = self.folder / (name or f"file{self.made}.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, content, *options):
        path = self.file(content) if isinstance(content, str | bytes) else content
        return self.cli("import", path, "--experiment", "test", "--variant", "variant", *options)

    def summary(self, content, *options):
        done = self.run(content, *options, "--json")
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout)

    def counts(self, content, *options):
        """{variant: (successes, trials)} on the first metric."""
        first, *_ = self.summary(content, *options)["counted"].values()
        return {variant: tuple(counts) for variant, counts in first.items()}

    def refusal(self, content, *options):
        done = self.run(content, *options)
        assert done.exit_code != 0, done.output
        return done.stderr

    def results(self, key="test"):
        return json.loads(self.cli("results", key, "--json").stdout)

    def verify(self):
        done = self.cli("verify")
        assert done.exit_code == 0, done.output


@pytest.fixture
def importer(cli, tmp_path):
    return Importer(cli, tmp_path)
