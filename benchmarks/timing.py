"""Timing a call, or a whole command with its workers."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

VAXX = str(Path(sys.executable).with_name("vaxx"))


def timed(call):
    """A call's result, and the seconds that it took."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def measured(*command, cwd=None):
    """Seconds, and peak gigabytes over all its processes, for a command with an empty cache."""
    with TemporaryDirectory() as cache:
        start, peak = time.perf_counter(), 0
        environment = os.environ | {"VAXX_CACHE": cache}
        process = psutil.Popen(
            list(map(str, command)), stdout=subprocess.DEVNULL, env=environment, cwd=cwd
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.1)
                if status:
                    raise SystemExit(f"{command} failed")
        return time.perf_counter() - start, peak / 1e9
