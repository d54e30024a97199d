"""The guard is handed addresses directly. No test here makes a socket."""

import subprocess
import sys

import pytest

from tests.cloud.guard.loopback import LeftLoopback, check_event, check_host


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1", "::1", "localhost", b"127.0.0.1", None])
def test_loopback_passes(host):
    assert check_host(host) is None


@pytest.mark.parametrize(
    "host", ["192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "qfs.invalid", "127.0.0.1.invalid"]
)
def test_anything_else_fails(host):
    for event, arguments in {
        "socket.connect": (None, (host, 443)),
        "socket.sendto": (None, (host, 53)),
        "socket.getaddrinfo": (host, 443, 0, 0, 0),
        "socket.gethostbyname": (host,),
    }.items():
        with pytest.raises(LeftLoopback, match="loopback only"):
            check_event(event, arguments)


def test_the_hook_is_in_place_here_and_in_subprocesses():
    only_the_event = "import sys; sys.audit('socket.connect', None, ('192.0.2.1', 443))"
    # A parallel worker is a subprocess too, and has the guard under a second name.
    with pytest.raises(BaseException, match="loopback only"):
        sys.audit("socket.connect", None, ("192.0.2.1", 443))
    child = subprocess.run([sys.executable, "-c", only_the_event], capture_output=True, text=True)
    assert child.returncode and "LeftLoopback" in child.stderr
