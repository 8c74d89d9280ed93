"""Simulated experiments to look around in: their stories, their past, and their live traffic."""
