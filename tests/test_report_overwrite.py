"""`vaxx run` replaces a file only if its recorded checksum matches, or with --overwrite."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest

from vaxx.cli.record import compute_checksum
from vaxx.data import synthetic
from vaxx.data.locations import PROJECT


@pytest.fixture
def run_report(command, tmp_path, monkeypatch):
    """Run into `report/`, with notebook execution replaced by writing the given files."""
    monkeypatch.chdir(tmp_path)

    def run(files, *options, corpus="demo", only="01"):
        def execute_notebooks(jobs):
            for path, parameters in jobs.items():
                for name, content in files.items():
                    output_path = Path(parameters["out"], name)
                    output_path.parent.mkdir(parents=True, exist_ok=True)
                    output_path.write_bytes(content)
                yield path, nbformat.v4.new_notebook(), 0.0

        monkeypatch.setattr("vaxx.cli.run.execute_all", execute_notebooks)
        exit_status, output = command(
            "run", corpus, "--profile", "quick", "--only", only, "--out", "report", *options
        )
        assert exit_status == 0, output
        return output

    return run


def read_renamed_files():
    return {path.name: path.read_bytes() for path in Path("report").rglob("*_yours_*")}


@pytest.mark.parametrize("name", ["a.csv", "a.png", "index.html", "01_data_exploration.ipynb"])
def test_edited_file_is_renamed_unless_overwrite_is_set(run_report, name):
    files, path = {"a.csv": b"x\n", "a.png": b"\0"}, Path("report", name)
    run_report(files)
    path.write_bytes(b"edited")
    run_report(files, "--overwrite")
    assert path.read_bytes() != b"edited" and not read_renamed_files()
    path.write_bytes(b"edited")
    assert "_yours_1" in run_report(files)
    assert list(read_renamed_files().values()) == [b"edited"]


def test_unedited_files_are_replaced_after_line_ending_conversion(run_report):
    run_report({"a.csv": b"x\n1\n", "obsolete.csv": b"x\n"})
    for path in Path("report").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    run_report({"a.csv": b"x\n2\n"})
    assert Path("report/a.csv").read_bytes() == b"x\n2\n" and not read_renamed_files()
    assert not Path("report/obsolete.csv").exists()


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
def test_edited_file_is_not_deleted_when_no_longer_generated(run_report, options):
    run_report({"obsolete.csv": b"x\n"})
    Path("report/obsolete.csv").write_bytes(b"edited")
    assert "obsolete.csv" in run_report({}, *options)
    assert Path("report/obsolete.csv").read_bytes() == b"edited"


@pytest.mark.parametrize("options", [[], ["--overwrite"]])
@pytest.mark.parametrize("new_files", [{}, {"posts.csv": b"new"}])
def test_input_file_is_never_replaced_or_deleted(run_report, contents, options, new_files):
    train = synthetic.generate(tweets=60, authors=30, users=50, edges=100).train
    content = train[["text", "label"]].to_csv(index=False).encode()
    run_report({"posts.csv": content}, corpus="demo")
    record = json.loads(Path("report/run.json").read_text())
    Path("report/run.json").write_text(json.dumps(record | {"corpus": "posts"}))
    run_report(new_files, *options, corpus="report/posts.csv")
    assert content in contents().values()


def test_null_checksums_keep_only_files_that_differ(run_report, cases):
    shutil.copytree(cases / "released/report", "report")
    shutil.copytree(cases / "released/study", "study")
    old_table, old_chart = (
        Path("report", n).read_bytes() for n in ("07_files.md", "07_shares.png")
    )
    sheet_name = "private/label_next_random_und_120.xlsx"
    filled_sheet = Path("report", sheet_name).read_bytes()
    files = {"07_files.md": old_table, "07_shares.png": b"new", sheet_name: b"new"}
    run_report(files, corpus="study", only="07")
    renamed = read_renamed_files()
    assert renamed["07_shares_yours_1.png"] == old_chart and filled_sheet in renamed.values()
    assert "07_files_yours_1.md" not in renamed
    assert not Path("report/private/model_labels_und.csv").exists()


def test_gitignore_is_shared_between_notebooks_and_not_listed(run_report):
    files, path = {"private/.gitignore": b"*\n"}, Path("report/private/.gitignore")
    run_report(files, only="01,03")
    run_report({}, only="03")
    assert path.exists()
    run_report({"private/.gitignore": b"*\n\n"}, only="04")
    assert not read_renamed_files()
    assert "gitignore" not in Path("report/index.html").read_text()


def test_unrecognised_run_json_requires_overwrite(run_report, command, write):
    write("{}", "report/run.json")
    exit_status, output = command("run", "demo", "--out", "report")
    assert exit_status == 2 and "--overwrite" in output
    run_report({}, "--overwrite")
    assert not read_renamed_files()


@pytest.mark.parametrize(
    "name", ["cic-es/standard", "covid-pol/standard", "vaxxstance/paper", "vaxxstance/standard"]
)
def test_committed_reports_match_their_checksums(name):
    report = PROJECT / "reports" / name
    for entry in json.loads((report / "run.json").read_bytes())["notebooks"].values():
        for filename, expected in entry["files"].items():
            if Path(filename).suffix not in (".ipynb", ".html") and "/" not in filename:
                assert compute_checksum(report / filename) == expected, filename
