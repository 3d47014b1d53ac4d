"""A notification service on loopback, which can be made to fail or to hang."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import until

SECRET = "s3cr3t-t0pic"


class Listener(ThreadingHTTPServer):
    """`taken` holds each JSON body that it answered with 200, and `attempts` counts every request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status
            server.attempts += 1
            if status is None:
                server.closing.wait()
                return
            # Noted before the reply, since a test may look as soon as its sender has that.
            if status == 200:
                server.taken.append(body)
            # Some services quote the address in their refusal.
            reply = b"ok" if status == 200 else json.dumps({"error": f"{self.path} {SECRET}"}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *args):
            pass

    def __init__(self, status=200):
        """With a `status` of None it never answers."""
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.status, self.taken, self.attempts, self.closing = status, [], 0, threading.Event()
        self.address = f"127.0.0.1:{self.server_port}"
        # A slow machine must not turn a reply into a timeout, and so into a repeat.
        self.json_url = f"json://user:{SECRET}@{self.address}/{SECRET}?rto=600"
        self.ntfy_url = f"ntfy://{self.address}/{SECRET}?mode=private&tags=robot,bell&rto=600"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def text(self):
        return "\n".join(f"{each['title']}\n{each['message']}" for each in self.taken)

    def until_told(self, text):
        until(lambda: text in self.text, lambda: f"{text!r} in {self.text!r}", 90)


def ask_permission(simulated, command="make db-reset ENV=staging"):
    simulated.prompt()
    simulated.call("Bash", command, ask=True)
