"""The measurements behind docs/statistics.md: `python -m benchmarks.statistics.NAME`."""
