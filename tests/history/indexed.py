"""A client folder, and the index that is made from it."""

import sqlite3

from msgspec.structs import replace

from panewatch.config.history import History
from panewatch.config.settings import Settings
from panewatch.history.index import open_index, update_index
from tests.support.claude_records import as_lines


class Indexed:
    def __init__(self, home, text_days=36500):
        self.home, self.folder, self.state = home, home / ".claude", home / "state"
        self.settings = Settings(state_dir=str(self.state), history=History(text_days=text_days))
        self.database = open_index(self.settings)

    def write(self, name, *records, project="shop"):
        """Appends to a transcript. Each of `records` is one, or a list of them."""
        path = self.folder / "projects" / project / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(as_lines(one for each in records for one in (each if isinstance(each, list) else [each])))
        return path

    def keep_text_for(self, days):
        self.settings = replace(self.settings, history=History(text_days=days))

    def update(self, progress=None, **options):
        return update_index(self.database, self.settings, {"HOME": str(self.home)}, progress, **options)

    def rows(self, query):
        return self.database.execute(query).fetchall()

    def conversation(self):
        cursor = self.database.execute("SELECT * FROM conversations")
        cursor.row_factory = sqlite3.Row
        (row,) = cursor.fetchall()
        return dict(row)

    def output(self):
        return self.rows("SELECT coalesce(sum(output), 0) FROM usage")[0][0]

    def stored_bytes(self):
        return b"".join(file.read_bytes() for file in self.state.glob("history.db*"))
