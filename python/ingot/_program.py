"""Starts the `ingot` program that this package holds."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "bin", "ingot")
QUIET_SECONDS = 2
STAGE_LINE = re.compile(rb"^ *[0-9.]+ s  (\w+)\n", re.MULTILINE)


class Error(Exception):
    """A model, a file or a call was at fault. The text is Ingot's message."""

    __module__ = "ingot"


def _environment() -> dict[str, str]:
    """The program calls back into this Python for a Keras file."""
    return {**os.environ, "INGOT_PYTHON": sys.executable}


def main() -> None:
    """The command `ingot`."""
    # Python ignores these, and the compilers that Ingot starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["ingot", *sys.argv[1:]], _environment())


def _read_showing_progress(descriptor: int) -> bytes:
    """Reads what the program prints. If it takes long, one line shows the time and the last stage that it named."""
    start, printed, shown = time.monotonic(), b"", ""
    try:
        while True:
            if select.select([descriptor], [], [], 1)[0]:
                if not (piece := os.read(descriptor, 1 << 16)):
                    return printed
                printed += piece
            if (seconds := time.monotonic() - start) >= QUIET_SECONDS:
                stages = STAGE_LINE.findall(printed)
                shown = f"ingot: {seconds:.0f} s{f', after {stages[-1].decode()}' if stages else ''}".ljust(len(shown))
                print(f"\r{shown}", end="", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(f"\r{' ' * len(shown)}\r", end="", file=sys.stderr, flush=True)


def call(arguments: Sequence[str]) -> list[str]:
    """Runs the program, and returns its notes on what it chose. Raises Error with its message if it fails."""
    with subprocess.Popen(
        [PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=_environment(),
    ) as process:
        assert process.stdout is not None
        try:
            printed = _read_showing_progress(process.stdout.fileno())
        except BaseException:
            process.terminate()
            raise
    text = STAGE_LINE.sub(b"", printed).decode(errors="replace")
    if process.returncode != 0:
        message = re.sub(r"\A(note: .*\n)*(error: )?", "", text).strip()
        raise Error(message or f"ingot ended with status {process.returncode}")
    return re.findall(r"^note: (.*)", text, re.MULTILINE)
