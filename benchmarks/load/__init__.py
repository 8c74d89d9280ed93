"""The load generator, and the baselines that it is pointed at."""
