"""Killed runs, files open in Excel, and crashes: nothing is lost, and the cause is named."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import psutil
import pytest

from vaxx.cli.kernels import execute_all
from vaxx.exceptions import VaxxError
from vaxx.io.drafts import draft_folder, move_all, write_whole

RUN = ["run", "demo", "--language", "en", "--only", "01", "--out"]


@pytest.fixture
def excel(monkeypatch):
    """As on Windows, a file in the returned set can be read, but not written, moved or replaced."""
    held = set()

    def guard(name, is_barred):
        real = getattr(Path, name)

        def guarded(path, *arguments, **options):
            if is_barred(path, *arguments, **options):
                raise PermissionError(errno.EACCES, "Permission denied")
            return real(path, *arguments, **options)

        monkeypatch.setattr(Path, name, guarded)

    guard("open", lambda path, mode="r", *_, **__: path in held and mode not in ("r", "rb"))
    for name in ("rename", "replace"):
        guard(name, lambda path, target: {path, target} & held)
    return held


def notebook(path, source):
    cells = [nbformat.v4.new_code_cell(source)]
    language = {"name": "python3", "display_name": "Python", "language": "python"}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": language}), path)
    return path


def test_an_open_file_stops_a_run_first_and_never_halves_a_report(
    command, excel, tmp_path, monkeypatch, contents
):
    assert command(*RUN, tmp_path / "report")[0] == 0
    before = contents()
    excel.add(tmp_path / "report/01_relations.csv")
    status, printed = command(*RUN, tmp_path / "report")
    assert status == 2 and "01_relations.csv" in printed and "Excel" in printed
    assert "done in" not in printed and "space" not in printed

    # The same file, opened only once the run has begun.
    monkeypatch.setattr("vaxx.cli.run.check_replaceable", lambda paths: None)
    status, printed = command(*RUN, tmp_path / "report")
    assert status == 2 and "done in" in printed and "Excel" in printed
    assert contents() == before


def test_an_open_output_is_refused_before_the_posts_are_read(command, excel, write):
    excel.add(out := write("", "labels.csv"))
    status, printed = command("predict", "absent.csv", "--train", "absent.csv", "--out", out)
    assert status == 2 and "labels.csv" in printed and "Excel" in printed


def test_finished_work_is_saved_beside_a_file_that_was_opened_meanwhile(
    excel, write, tmp_path, contents
):
    excel.add(out := write("old", "labels.csv.gz"))
    with pytest.raises(VaxxError, match="Excel.*labels_new_1.csv.gz"):
        write_whole(b"new", out)
    assert contents() == {out: b"old", tmp_path / "labels_new_1.csv.gz": b"new"}


def test_an_interrupt_just_after_a_rename_undoes_it_too(write, tmp_path, monkeypatch, contents):
    moves = [(write(name, name), tmp_path / f"{name}2") for name in "ab"]
    before, rename = contents(), Path.rename

    def interrupted(path, target):
        rename(path, target)
        if target.name == "b2":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        move_all(moves)
    assert contents() == before


def test_a_drive_without_locks_can_be_written(tmp_path, monkeypatch, contents):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("vaxx.io.drafts.FileLock", refuse)
    write_whole(b"new", tmp_path / "out.csv")
    assert contents() == {tmp_path / "out.csv": b"new"}


def test_a_killed_runs_draft_is_cleared_and_a_live_one_is_not(await_figure, tmp_path):
    with subprocess.Popen([sys.executable, "-m", "vaxx", *RUN, tmp_path / "report"]) as run:
        await_figure(run, tmp_path)
        kernels = psutil.Process(run.pid).children()
        write_whole(b"", tmp_path / "meanwhile")
        run.kill()
    psutil.wait_procs(kernels, timeout=10)
    (left,) = tmp_path.glob(".draft-*")
    (tmp_path / ".draft-of-my-paper").mkdir()
    with draft_folder(tmp_path):
        assert not left.exists()
    assert sorted(os.listdir(tmp_path)) == [".draft-of-my-paper", "meanwhile"]


def test_a_dead_kernel_is_named_and_stops_the_others(tmp_path):
    dying = notebook(tmp_path / "dying.ipynb", "import os; os._exit(1)")
    endless = notebook(tmp_path / "endless.ipynb", "import time; time.sleep(3600)")
    with pytest.raises(VaxxError, match="dying.ipynb: its Python process died"):
        list(execute_all({dying: {}, endless: {}}))
    alive = [p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE]
    assert not [p for p in alive if "ipykernel_launcher" in p.cmdline()]


def test_any_subclass_of_vaxx_error_is_reported_without_traceback(tmp_path):
    source = (
        "import vaxx\nclass Custom(vaxx.VaxxError): ...\n"
        "error = Custom('Cause.')\nerror.add_note('Note.')\nraise error"
    )
    with pytest.raises(VaxxError, match=r"^custom.ipynb: Cause\. Note\.$"):
        list(execute_all({notebook(tmp_path / "custom.ipynb", source): {}}))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        list(execute_all({notebook(tmp_path / "defect.ipynb", "1 / 0"): {}}))
