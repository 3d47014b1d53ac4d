"""Every decision about an agent. Nothing here does I/O or reads a clock."""
