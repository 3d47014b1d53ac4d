"""HTTP: the access rules, /metrics, the JSON API, the WebSocket and the page."""
