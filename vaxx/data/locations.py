"""Where the project's own files are, and where downloaded data goes."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the notebooks and the manifest inside the package.
INSTALLED = (PACKAGE / "bundled").is_dir()
PROJECT = PACKAGE / "bundled" if INSTALLED else PACKAGE.parent


def data_folder() -> Path:
    """The folder that VAXX_DATA names; else a checkout's `data/`, or the user's data folder."""
    if named := os.environ.get("VAXX_DATA"):
        return find_folder(named)
    return Path(platformdirs.user_data_dir("vaxx")) if INSTALLED else PROJECT / "data"


def find_folder(name: str | Path) -> Path:
    """A path as typed, also when JupyterLab has since moved into `notebooks/`."""
    path = Path(name).expanduser()
    if not path.exists() and Path.cwd() == PROJECT / "notebooks":
        path = PROJECT / path
    return path.resolve()
