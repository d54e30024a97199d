"""Fails any connection or name lookup that would leave this machine, here and in subprocesses."""

import ipaddress
import os
import sys
from pathlib import Path

_FOLDER = str(Path(__file__).parent)
_installed = False


class LeftLoopback(BaseException):
    """Not an ``Exception``, so that no client takes it for a network error and carries on."""


def check_host(host):
    """Raises unless the host is this machine. None and the unspecified address are for binding."""
    name = os.fsdecode(host) if isinstance(host, bytes) else host
    if name in (None, "", "localhost"):
        return
    try:
        address = ipaddress.ip_address(name)
        address = getattr(address, "ipv4_mapped", None) or address
        if address.is_loopback or address.is_unspecified:
            return
    except ValueError:
        pass
    raise LeftLoopback(f"Tests reach loopback only, but something asked for {name!r}.")


def check_event(event, arguments):
    """The audit hook. Python calls it before the socket does anything."""
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if isinstance(arguments[1], tuple):  # else a file's name
            check_host(arguments[1][0])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        check_host(arguments[0])
    elif event == "socket.getnameinfo":
        check_host(arguments[0][0])


def install():
    """For the rest of this process, and for every Python that it starts with its environment."""
    global _installed
    if not _installed:
        sys.addaudithook(check_event)
        _installed = True
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]  # a proxy on loopback would carry requests out
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _FOLDER not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([_FOLDER, *filter(None, folders)])
