"""Gets messages to people: destinations, an outbox in SQL, and the courier that empties it."""
