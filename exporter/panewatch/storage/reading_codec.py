"""Stores how far a conversation has been read. Unlike `codec`, it is quick to load."""

from typing import Any

from panewatch.core.conversation import Conversation
from panewatch.storage.record_text import converted, decoded, encoded
from panewatch.storage.records import ConversationRecord, ReadingRecord

Cursors = dict[str, dict[str, Any]]


def encode_reading(conversation: Conversation, cursors: Cursors) -> str:
    return encoded(ReadingRecord(conversation=converted(conversation, ConversationRecord), cursors=cursors))


def decode_reading(text: str, kind: type[Conversation] = Conversation) -> tuple[Conversation, Cursors]:
    record = decoded(text, ReadingRecord)
    return converted(record.conversation, kind), record.cursors
