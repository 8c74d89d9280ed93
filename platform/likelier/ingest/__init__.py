"""From a request to the event log: parse.py, then admit.py and append.py, run by intake.py."""
