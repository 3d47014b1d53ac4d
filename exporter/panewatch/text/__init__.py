"""Tells what a piece of text means: a closing answer, a limit message, a shell command, a task list."""
