"""The index of past conversations, and the reports that are made from it."""
