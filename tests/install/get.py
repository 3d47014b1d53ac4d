"""Installs the server that it is given, prints the outcome, and keeps hold of it until its input ends."""

import os
import sys
import threading

from panewatch.errors import UserError
from panewatch.stack.install import install
from panewatch.stack.parts import PARTS

if __name__ == "__main__":
    (part,) = [part for part in PARTS if part.name == sys.argv[1]]
    try:
        print(install(part, os.environ, lambda *_: None, threading.Event()), flush=True)
    except UserError as error:
        print(error, flush=True)
    sys.stdin.read()
