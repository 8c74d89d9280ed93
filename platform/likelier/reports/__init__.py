"""Takes the decision to people: reports on a schedule, and alerts when a verdict has held."""
