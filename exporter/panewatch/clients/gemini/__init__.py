"""Google's Gemini CLI."""

from panewatch.clients.gemini.client import Gemini

CLIENT = Gemini
