"""Results, history and events on their way out. Start at export."""
