"""Looks: observe.py reads the counts, stats.rule decides, and looks.py stores the answer."""
