"""Likelier: Bayesian A/B testing that survives peeking.

`analyze`, `compare`, `learn_prior` and `plan` need no database. They load NumPy on first use only,
so that commands which do no statistics start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["analyze", "compare", "learn_prior", "plan"]

if TYPE_CHECKING:
    from likelier.stats.analysis import analyze
    from likelier.stats.comparison import compare
    from likelier.stats.learning import learn_prior
    from likelier.stats.planning import plan
else:
    _HOMES = {
        "analyze": "analysis",
        "compare": "comparison",
        "learn_prior": "learning",
        "plan": "planning",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"likelier.stats.{_HOMES[name]}"), name)
        return globals()[name]
