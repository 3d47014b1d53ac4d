"""Reloads the config file when it changes."""
