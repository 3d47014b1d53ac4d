"""A scripted stand-in for a Chat Completions API. Scripts are those of mock_api, without thinking."""

import json
import uuid

from tests.rig.mock_api import Handler, ScriptedAPI

MODEL = "claude-sonnet-4.5"
USAGE = {"prompt_tokens": 9400, "completion_tokens": 45, "total_tokens": 9445}


class ChatAPI(ScriptedAPI):
    def __init__(self, log=None):
        super().__init__(_Handler, log=log)


class _Handler(Handler):
    def do_GET(self):
        limits = {"max_prompt_tokens": 128_000, "max_context_window_tokens": 144_000, "max_output_tokens": 16_000}
        model = {"id": MODEL, "name": MODEL, "capabilities": {"limits": limits, "supports": {}}}
        self._json(200 if self.path.endswith("/models") else 404, {"data": [model]})

    def do_POST(self):
        api = self.server.api
        request = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        if not self.path.endswith("/chat/completions"):
            return self._json(404, {})
        script = {"blocks": [{"type": "text", "body": api.title}]}
        if request.get("tools"):
            _, script = api.take("", json.dumps(request["messages"][-1]))
        if "status" in script:
            return self._json(script["status"], {"error": {"message": script["message"]}}, script["headers"])
        if script.get("before"):
            api.hold(script["before"])
        return self._answer(script, request.get("stream"))

    def _answer(self, script, is_streamed):
        message = _message(script["blocks"])
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        whole = {"id": uuid.uuid4().hex, "model": MODEL, "usage": USAGE}
        if not is_streamed:
            self._json(200, {**whole, "choices": [{**choice, "message": message}]})
            return
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        chunk = json.dumps({**whole, "choices": [{**choice, "delta": message}]})
        self.wfile.write(f"data: {chunk}\n\ndata: [DONE]\n\n".encode())


def _message(blocks):
    calls = [{"name": each["name"], "arguments": json.dumps(each["input"])} for each in blocks if "input" in each]
    listed = [
        {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": call}
        for index, call in enumerate(calls)
    ]
    said = "".join(each.get("body", "") for each in blocks)
    return {"role": "assistant", "content": said, **({"tool_calls": listed} if listed else {})}
