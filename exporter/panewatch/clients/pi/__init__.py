"""The client Pi, from the npm package `@mariozechner/pi-coding-agent`."""
