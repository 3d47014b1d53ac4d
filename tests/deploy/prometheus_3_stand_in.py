"""Stands in for Prometheus 3, which Debian 12 lacks. Every page gives its version."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"status":"success","data":{"version":"3.5.3","goVersion":"go1.24.9"}}')


host, port = dict(flag.split("=", 1) for flag in sys.argv[1:])["--web.listen-address"].split(":")
HTTPServer((host, int(port)), Page).serve_forever()
