"""Translates between other vendors' protocols and Likelier's own assignments and events."""
