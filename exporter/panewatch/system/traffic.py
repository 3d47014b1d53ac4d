"""Tells how many bytes a process has received over TCP, and how many it has written. Only Linux says."""

import os
import socket
import struct
import sys
from collections.abc import Collection, Iterator

from panewatch.system.processes import ProcessTable

# The kernel's interface is described in sock_diag(7). `ss -ti` uses the same.
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, _INET_DIAG_INFO = 4, 20, 0x301, 2
_ESTABLISHED = 1 << 1
_HEADER, _ATTRIBUTE = struct.Struct("=IHHII"), struct.Struct("=HH")
_REQUEST = struct.Struct("=BBBxI48x")
_INODE = struct.Struct("=68xI")  # all of inet_diag_msg
_BYTES_RECEIVED = struct.Struct("=128xQ")  # the start of tcp_info


def traffic(table: ProcessTable, pid: int) -> int | None:
    """What `pid` has received on its open connections, plus what its descendants have written. None if unknown."""
    if sys.platform != "linux":
        return None
    inodes = {int(name[8:-1]) for name in table.system.open_files(pid) if name.startswith("socket:[")}
    try:
        # From a container with a network of its own, the kernel lists none of that process's connections.
        if os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net"):
            return None
        received = sum(_received(socket.AF_INET, inodes)) + sum(_received(socket.AF_INET6, inodes))
    except (OSError, struct.error):
        return None
    return received + sum(_written(each) for each in table.tree(pid) if each != pid)


def _written(pid: int) -> int:
    try:
        with open(f"/proc/{pid}/io", "rb") as file:
            return int(file.read().split()[3])
    except (OSError, IndexError, ValueError):
        return 0


def _received(family: int, inodes: Collection[int]) -> Iterator[int]:
    for message in _connections(family):
        offset = _INODE.size if _INODE.unpack_from(message)[0] in inodes else len(message)
        while offset < len(message):
            length, kind = _ATTRIBUTE.unpack_from(message, offset)
            if kind == _INET_DIAG_INFO:
                yield _BYTES_RECEIVED.unpack_from(message, offset + _ATTRIBUTE.size)[0]
            offset += _aligned(length)


def _connections(family: int) -> Iterator[bytes]:
    request = _REQUEST.pack(family, socket.IPPROTO_TCP, 1 << (_INET_DIAG_INFO - 1), _ESTABLISHED)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.settimeout(1.0)
        kernel.send(_HEADER.pack(_HEADER.size + len(request), _SOCK_DIAG_BY_FAMILY, _DUMP_REQUEST, 0, 0) + request)
        while messages := kernel.recv(1 << 16):
            offset = 0
            while offset < len(messages):
                length, kind, *_ = _HEADER.unpack_from(messages, offset)
                body = messages[offset + _HEADER.size : offset + length]
                if kind != _SOCK_DIAG_BY_FAMILY:
                    # The end of the list, or a refusal. Either begins with an error's number.
                    if (error := -struct.unpack_from("=i", body)[0]) and family == socket.AF_INET:
                        raise OSError(error, "connections cannot be listed")
                    return
                yield body
                offset += _aligned(length)


def _aligned(length: int) -> int:
    return max((length + 3) & ~3, 4)
