"""A real exporter beside transcripts of conversations that are over, for the tests of History."""

import json
import time
from random import Random

from playwright.sync_api import expect

from panewatch.demo.checkout import check_out
from panewatch.demo.past_conversation import PastConversation
from panewatch.server.web.tokens import admin_token
from tests.support.exporter import fetch
from tests.support.waiting import until

HOUR, DAY = 3600, 86400
# Every kind of token costs $1 a million, so that a cost can be worked out from a count. `mystery` has no price.
_CONFIG = "[prices.flat]\ninput = 1\noutput = 1\ncache_read = 1\ncache_write = 1\n"


class Past:
    """The exporter is not yet started, so that a test can write transcripts first."""

    def __init__(self, simulation, *flags):
        self.simulation, self._dice = simulation, Random(0)
        self.config_file = simulation.folder / "config.toml"
        self.config_file.write_text(_CONFIG)
        self.exporter = simulation.exporter("--config", self.config_file, *flags)

    def begin(self, title, ago=HOUR, repository="shop", model="flat"):
        cwd = check_out(self.simulation.folder, repository, "main")
        conversation = PastConversation(self.simulation.claude_dir, cwd, model, time.time() - ago, self._dice)
        conversation.prompt("Do it", title)
        return conversation

    def finished(self, title, answer="Done. All tests pass.", **options):
        conversation = self.begin(title, **options)
        conversation.answer(answer)
        conversation.save()
        return conversation

    @property
    def bearer(self):
        return {"Authorization": f"Bearer {admin_token(self.exporter.state_dir)}"}

    def ask(self, route, body=None, signed_in=True):
        """The status and the JSON. With a `body` it is a POST."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        status, text = fetch(f"{self.exporter.url}/api/{route}", data, self.bearer if signed_in else {})
        return status, json.loads(text)

    def update_index(self):
        self.ask("history/index", {})
        until(lambda: not self.ask("history/index")[1]["updating"], "the index to be updated")

    def looked_at(self):
        return self.ask("history/digest")[1]["lookedAt"]

    def open(self, page, query, signed_in=True):
        fragment = f"#signin={self.ask('sign-in-links', {})[1]['code']}" if signed_in else ""
        page.goto(f"{self.exporter.url}/{query}{fragment}")
        expect(page.locator("#link")).to_have_text("Live")


def cost_of(conversation):
    """In dollars, for the model `flat`, from the transcript itself."""
    records = map(json.loads, conversation.transcript.path.read_text().split("\n")[:-1])
    usages = [record["message"]["usage"] for record in records if record["type"] == "assistant"]
    return sum(count for usage in usages for name, count in usage.items() if name.endswith("_tokens")) / 1e6
