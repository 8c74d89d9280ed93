"""Experiments as GrowthBook features, from which its clients assign by themselves."""

from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from likelier.assignment.buckets import BUCKETS
from likelier.assignment.choose import fallback, is_enrolling, is_public, shares_of
from likelier.experiments.cache import ExperimentCache
from likelier.experiments.model import Experiment


def features(experiments: ExperimentCache, now: datetime) -> bytes:
    enrolling = [key for key, each in experiments.by_key.items() if is_enrolling(each, now)]
    return _payload(experiments, frozenset(enrolling))


@lru_cache(maxsize=1)
def _payload(experiments: ExperimentCache, enrolling: frozenset[str]) -> bytes:
    listed = {
        key: {
            "defaultValue": fallback(experiment).value,
            "rules": [_rule(experiment)] if key in enrolling else [],
        }
        for key, experiment in sorted(experiments.by_key.items())
        if is_public(experiment)
    }
    # No dateUpdated: clients skip a payload whose date they have seen, and the clock alone can
    # start or end an experiment.
    return msgspec.json.encode({"status": 200, "features": listed})


def _rule(experiment: Experiment) -> dict[str, Any]:
    variants = experiment.variants
    total = sum(variant.weight for variant in variants)
    return {
        "key": experiment.key,
        "seed": experiment.seed,
        "hashAttribute": "id",
        "hashVersion": 2,
        "variations": [variant.value for variant in variants],
        "meta": [{"key": variant.key} for variant in variants],
        "ranges": [(each.start / BUCKETS, each.stop / BUCKETS) for each in shares_of(experiment)],
        # Only for clients too old to know `ranges`.
        "weights": [variant.weight / total for variant in variants],
        "coverage": experiment.traffic,
    }
