"""Keeps the index of conversations up to date in the background, and works out today's cost from it."""
