"""Mounts a file system that takes each request and never answers, as sshfs does when its link is lost.

Run it in a mount namespace of its own: `hanging_mount.py FOLDER`. It prints a line once it is mounted, and the mount
works again, as an error, when its standard input ends.
"""

import ctypes
import os
import struct
import sys
import threading

_INIT = 26


def main(folder):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id={os.getuid()},group_id={os.getgid()}"
    if ctypes.CDLL(None, use_errno=True).mount(b"hang", os.fsencode(folder), b"fuse", 0, options.encode()):
        raise OSError(ctypes.get_errno(), "cannot mount")

    def take_requests():
        while request := os.read(device, 1 << 20):
            _, operation, number = struct.unpack_from("<IIQ", request)
            if operation == _INIT:
                reply = struct.pack("<IIIIHHI", 7, 22, 0, 0, 16, 12, 4096)
                os.write(device, struct.pack("<IiQ", 16 + len(reply), 0, number) + reply)

    threading.Thread(target=take_requests, daemon=True).start()
    print("mounted", flush=True)
    sys.stdin.read()
    ctypes.CDLL(None).umount2(os.fsencode(folder), 2)
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
