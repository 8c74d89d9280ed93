"""Running an installation: its health, its metrics, and copies of it."""
