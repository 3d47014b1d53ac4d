"""Tells what an agent's last answer says: that it asks for something, has failed, has work left, or is done."""
