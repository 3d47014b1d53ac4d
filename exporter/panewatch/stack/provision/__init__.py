"""The config files of the three servers, and the folders that they are written to."""
