"""From the event log to counts.

fold.py keeps the counts current as events come and go, and recount.py rebuilds them. Both count
with tally.py, by the rules in units.py and totals.py.
"""
