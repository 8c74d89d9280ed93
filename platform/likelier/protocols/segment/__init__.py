"""Segment's tracking API: messages.py reads a request, and events.py says what it means here."""
