"""GrowthBook's sequential test, the peer for confirmation."""

from pathlib import Path

import numpy as np

from benchmarks import peers

_SCRIPT = Path(__file__).parent / "peer_scripts" / "gbstats_sequential.py"


def calls(series, alpha=0.05, stop=None):
    """1, -1 or 0 for each look of each series, up to the first call that equals `stop`."""
    question = {"series": [each.tolist() for each in series], "alpha": alpha, "stop": stop}
    return peers.ask("gbstats", _SCRIPT, question)


def confirmed(paths, alpha):
    """By experiment and look: whether this is where it first calls the challenger better."""
    reached = np.zeros(paths.shape[:2], dtype=bool)
    for run, found in enumerate(calls(paths, alpha, stop=1)):
        reached[run, len(found) - 1] = found[-1] == 1
    return reached
