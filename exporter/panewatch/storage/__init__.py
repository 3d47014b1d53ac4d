"""Stores what outlives a restart: the two databases, their formats, and the lock on their folder."""
