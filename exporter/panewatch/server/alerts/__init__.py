"""The receiver for Alertmanager's webhook."""
