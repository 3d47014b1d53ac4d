"""Everything that reads the snapshot or the events and shows them to someone."""
