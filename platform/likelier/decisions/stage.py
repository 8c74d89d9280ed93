"""How far along an experiment is, which decides the advice that its result gives."""

from datetime import datetime

from likelier import clock
from likelier.experiments.model import Experiment
from likelier.stats.advice import Stage


def stage_of(experiment: Experiment, now: datetime | None = None) -> Stage:
    if experiment.status == "running" and experiment.is_over(now or clock.now()):
        return "ended"
    return experiment.status
