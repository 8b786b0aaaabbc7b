"""Executing notebooks, side by side where there are cores for it."""

import logging
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
import psutil
from joblib import cpu_count
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from nbclient.exceptions import DeadKernelError

from vaxx.cli.notebooks import tidied
from vaxx.course.own_rows import ROWS_NOTEBOOK
from vaxx.exceptions import TRACEBACK_PREFIX, VaxxError

KERNEL = "vaxx-current-interpreter"
KERNEL_BYTES = 4 * 2**30  # the free memory that each notebook running at once should have

logging.getLogger("papermill").setLevel(logging.CRITICAL)  # we report its failures ourselves


def execute_all(jobs: Mapping[Path, dict[str, Any]]) -> Iterator[tuple[Path, Any, float]]:
    """Run notebooks with their parameters. As each ends, yield it, executed, and its seconds.

    They start in order. If one fails, or the caller stops, the others are stopped too.
    """
    if not jobs:
        return
    memory_limit = psutil.virtual_memory().available // KERNEL_BYTES
    worker_count = max(1, min(len(jobs), cpu_count(), memory_limit))
    with TemporaryDirectory() as directory, ThreadPoolExecutor(worker_count) as pool:
        marker = f"--ipython-dir={directory}"  # an argument that only these kernels have
        spec = _build_kernel_spec(next(iter(jobs)).parent, worker_count, marker)
        running = {pool.submit(_execute, *job, spec): job[0] for job in jobs.items()}
        try:
            for future in as_completed(running):
                yield running[future], *future.result()
        finally:
            started = [future for future in running if not future.cancel()]
            while wait(started, timeout=0.1).not_done:
                for child in psutil.Process().children(recursive=True):
                    with suppress(psutil.Error):
                        if marker in child.cmdline():
                            child.kill()


def _build_kernel_spec(notebook_directory: Path, worker_count: int, marker: str) -> KernelSpec:
    """Specify a kernel that is this Python, whether or not its environment is activated."""
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}", marker]
    command += ["--HistoryManager.enabled=False", "--log-level=CRITICAL"]
    command += ["--IPKernelApp.capture_fd_output=False"]
    for line in [
        # Progress bars and warnings belong on the terminal, not in the saved notebook.
        "__import__('sys').stderr = __import__('sys').__stderr__",
        # The command has already said how the files were read.
        "__import__('logging').getLogger('vaxx.io').setLevel(40)",
    ]:
        command.append(f"--IPKernelApp.exec_lines={line}")
    # Jupyter expands $NAME in these values.
    environment = {"VAXX_ROWS": str(notebook_directory / ROWS_NOTEBOOK).replace("$", "$$")}
    if worker_count > 1 and "OMP_NUM_THREADS" not in os.environ:
        environment["OMP_NUM_THREADS"] = str(cpu_count() // worker_count)
    return KernelSpec(argv=command, env=environment, language="python")


def _execute(path: Path, parameters: dict[str, Any], spec: KernelSpec) -> tuple[Any, float]:
    class KernelManager(AsyncKernelManager):
        kernel_spec = spec

    start = time.perf_counter()
    bar = {"desc": path.stem, "unit": "cell", "disable": None, "leave": False}
    try:
        notebook = papermill.execute_notebook(
            str(path),
            None,
            parameters,
            kernel_name=KERNEL,
            progress_bar=bar,
            kernel_manager_class=KernelManager,
        )
    except DeadKernelError as error:
        raise VaxxError(
            f"{path.name}: its Python process died. Most often it ran out of memory: close other "
            "programs, or run it alone with --only. Otherwise a library crashed: try again with "
            "the variable OMP_NUM_THREADS=1. Finished fits are cached."
        ) from error
    except papermill.PapermillExecutionError as error:
        if len(error.traceback) == 1 and error.traceback[0].startswith(TRACEBACK_PREFIX):
            message = error.traceback[0].removeprefix(TRACEBACK_PREFIX)
            raise VaxxError(f"{path.name}: {message}") from error
        if error.ename == "OSError":
            raise VaxxError(f"{path.name}: {error.evalue}") from error
        trace = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
        raise RuntimeError(f"{path.name} failed in cell {error.exec_count}:\n{trace}") from None
    return tidied(notebook, nbformat.read(path, as_version=4)), time.perf_counter() - start
