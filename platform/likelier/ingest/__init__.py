"""From a request to the event log, and no further.

parse.py reads a body and validation.py checks its events. group_commit.py then takes the requests
that arrive together through admission.py and append.py, in one transaction.
"""
