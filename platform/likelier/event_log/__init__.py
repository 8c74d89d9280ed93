"""The log, where ingest and counting meet: its events, and the backlog of those not yet counted."""
