"""HTTP: the JSON API and the dashboard. Each view parses, calls a job, and renders."""
