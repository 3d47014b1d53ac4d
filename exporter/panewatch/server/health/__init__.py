"""What the exporter knows by itself of whether paging works: the heartbeat, and the room on its disk."""
