"""Runs the collectors and the core for every agent, saves the result, and is the one writer of the snapshot."""
