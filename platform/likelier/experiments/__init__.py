"""What an experiment is, and how it may change over its life."""
