"""GrowthBook's sequential test, the peer for confirmation."""

from pathlib import Path

from benchmarks import peers

_SCRIPT = Path(__file__).parent / "peer_scripts" / "gbstats_sequential.py"


def calls(series, alpha=0.05, stop=None):
    """1, -1 or 0 for each look of each series, up to the first call that equals `stop`."""
    question = {"series": [each.tolist() for each in series], "alpha": alpha, "stop": stop}
    return peers.ask("gbstats", _SCRIPT, question)
