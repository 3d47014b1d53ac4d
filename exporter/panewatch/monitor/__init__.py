"""Joins the sources, the clients and the tracker: the one writer of the snapshot."""
