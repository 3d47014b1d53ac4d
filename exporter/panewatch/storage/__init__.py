"""What outlives a restart: `agent-state.db`, and the lock on its folder."""
