"""Low-level access to tmux, processes and files. Nothing here interprets what it reads."""
