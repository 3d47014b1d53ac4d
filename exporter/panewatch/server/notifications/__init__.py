"""Tells the person of needs and alerts: through Apprise, and at their terminal."""
