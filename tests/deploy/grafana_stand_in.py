"""Stands in for Grafana, which no package here provides. Every page tells how it was started."""

import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import yaml

# Like Grafana, it reads its data source only as it starts.
SOURCES = Path(os.environ["GF_PATHS_PROVISIONING"], "datasources/panewatch.yml")
[SOURCE] = yaml.safe_load(SOURCES.read_text())["datasources"]


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        variables = {name: value for name, value in os.environ.items() if name.startswith("GF_")}
        self.wfile.write(json.dumps({"args": sys.argv[1:], "env": variables, "source": SOURCE["url"]}).encode())


HTTPServer((os.environ["GF_SERVER_HTTP_ADDR"], int(os.environ["GF_SERVER_HTTP_PORT"])), Page).serve_forever()
