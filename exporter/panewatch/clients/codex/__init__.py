"""OpenAI's Codex CLI."""

from panewatch.clients.codex.client import Codex

CLIENT = Codex
