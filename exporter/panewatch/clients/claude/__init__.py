"""Claude Code."""

from panewatch.clients.claude.client import Claude

CLIENT = Claude
