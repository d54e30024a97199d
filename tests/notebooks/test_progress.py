import io
import os
import pty
import subprocess
import sys
import threading
from contextlib import suppress

import pytest
from jupyter_client.manager import start_new_kernel

import qfs
from qfs.core import bars
from qfs.core.progress import track
from tests.fresh_process import run_python

# `work` lasts until its bar has been drawn, or for long enough to show that none will be.
WORK = """
import multiprocessing, threading, time
import qfs
from qfs.core import bars
from qfs.core.progress import track
bars.QUIET_SECONDS, bars.SECONDS_BETWEEN_FRAMES = 0, 0.01

drawn = threading.Event()
for kind in (bars.TerminalBars, bars.NotebookBars):
    kind._draw = lambda self, tasks, draw=kind._draw: (draw(self, tasks), drawn.set())

def work(name, seconds=0.1):
    drawn.clear()
    with track(name, 4) as advance:
        advance(1)
        drawn.wait(seconds)
        drawn.clear()
        drawn.wait(seconds)

def elsewhere(kind, name):
    worker = kind(target=work, args=(name,))
    worker.start()
    worker.join()

"""


def in_a_terminal(*arguments):
    main, end = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [sys.executable, *arguments], stdin=subprocess.PIPE, stderr=end, env=environment
    ) as program:
        os.close(end)
        program.stdin.write(b"work('At the prompt', 30)\n")
        program.stdin.close()
        screen = b""
        with suppress(OSError), open(main, "rb", 0) as terminal:  # reading past its end raises
            while chunk := terminal.read(4096):
                screen += chunk
    assert program.returncode == 0, screen
    return screen.decode()


def test_a_terminal_has_bars_at_the_prompt_and_in_a_script_that_asks():
    script = f"""{WORK}
work("Unasked")
qfs.show_progress()
work("[red] me://you:hunter2@here", 30)
elsewhere(multiprocessing.get_context("fork").Process, "In a worker")
qfs.show_progress(False)
work("Silenced")
qfs.show_progress(None)
"""
    screen = in_a_terminal("-i", "-c", script)
    assert "[red] me://you:***@here" in screen and "25% after 0:00:0" in screen
    assert "At the prompt" in screen
    assert not any(name in screen for name in ("Unasked", "In a worker", "Silenced"))


def test_a_log_gets_lines_only_if_asked(monkeypatch, capsys):
    monkeypatch.setattr(bars, "SECONDS_BETWEEN_LINES", 0)
    for shown in (True, None):
        qfs.show_progress(shown)
        qfs.FidelityKernel(qfs.ZFeatureMap())([[0.0], [1.0]], backend={"shots": 10})
        assert ("Circuits on native: 100%" in capsys.readouterr().err) == bool(shown)
    with pytest.raises(qfs.InputError, match="True, False or None"):
        qfs.show_progress("no")


def test_short_work_draws_nothing_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(bars, "QUIET_SECONDS", 600)
    monkeypatch.setattr(bars, "SECONDS_BETWEEN_FRAMES", 0.001)
    monkeypatch.setattr(sys, "stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: True, raising=False)
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    with pytest.raises(KeyboardInterrupt), track("Short", 1):
        (drawer,) = [thread for thread in threading.enumerate() if thread.name == "qfs_bars"]
        drawer.join(0.05)
        raise KeyboardInterrupt
    drawer.join(30)
    assert not drawer.is_alive() and screen.getvalue() == ""


def test_displays_load_nothing_until_they_are_shown():
    program = "import sys, qfs; qfs.Device, qfs.Plan, qfs.ZZFeatureMap; print(*sys.modules)"
    assert not {"matplotlib", "IPython", "rich"} & set(run_python("-c", program).split())


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Runs code in a real kernel, and gives the kind and content of each of its outputs."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    manager, client = start_new_kernel(startup_timeout=200)

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=200)
        assert reply["content"]["status"] == "ok", reply["content"]
        outputs = ((each["msg_type"], each["content"]) for each in messages)
        return [(kind, said) for kind, said in outputs if kind not in ("status", "execute_input")]

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_in_a_notebook(cell):
    assert cell(WORK) == []
    kinds, frames = zip(*cell("work('<b>$1', 30); work('Second', 30)"), strict=True)
    assert kinds == ("display_data", *["update_display_data"] * (len(kinds) - 1))
    assert len({frame["transient"]["display_id"] for frame in frames}) == 1
    pages = "".join(frame["data"].get("text/html", "") for frame in frames)
    assert "&lt;b&gt;<span>$</span>1: 25%" in pages and "Second: 25%" in pages
    assert frames[-1]["data"] == {}
    assert cell("work('In the next cell', 30)")[0][0] == "display_data"
    assert cell("elsewhere(threading.Thread, 'In a thread')") == []
    assert cell("qfs.show_progress(False); work('Silenced')") == []

    ((_, result),) = cell("qfs.Device.of('profile:iqm_garnet')")
    assert result["data"]["text/plain"].startswith("<Device profile:iqm_garnet: 20 qubits")
    assert "<img" in result["data"]["text/html"]
    cell("from tests.experiments.made_up import made_up_study")
    ((_, result),) = cell("made_up_study({'C': [1, 2]}, {'exact': {}}).plot('C')")
    assert "image/png" in result["data"]
    ((_, result),) = cell("from matplotlib import pyplot; pyplot.plot([1, 2]);")
    assert "image/png" in result["data"]  # the user's own plots still show
