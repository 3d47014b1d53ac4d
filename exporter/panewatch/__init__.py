"""A Prometheus exporter for coding agents in tmux. It offers no Python API."""

__version__ = "0.2.0"
