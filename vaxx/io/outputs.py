"""A command's output file, which replaces nothing but that command's own unedited output."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import pandas as pd

from vaxx.exceptions import VaxxError
from vaxx.io.drafts import check_replaceable, write_whole
from vaxx.io.writers import table_bytes


@dataclass(frozen=True)
class OutputFile:
    """A file that `command` writes, with its checksum in a hidden file beside it.

    Attributes
    ----------
    path : Path
    command : str
        The name of the command, such as "predict".
    overwrite : bool
        Whether to replace an existing file whatever it holds. An input is never replaced.
    """

    path: Path
    command: str
    overwrite: bool = False

    def check(
        self, inputs: Iterable[Path], validate: Callable[[bytes], bool] | None = None
    ) -> None:
        """Refuse a path that cannot be written, or whose replacement could lose data.

        `validate` recognises unedited content that has been separated from its checksum file.
        """
        if not self.path.parent.is_dir() or self.path.is_dir():
            raise VaxxError(f"{self.path}: --out must name a file in a folder that exists.")
        if not self.path.exists():
            return
        if any(path.exists() and self.path.samefile(path) for path in inputs):
            raise VaxxError(f"{self.path}: --out would overwrite an input. Choose another name.")
        check_replaceable([self.path])
        if self.overwrite or not (data := self.path.read_bytes()):
            return
        if self._checksum_path.is_file():
            is_unedited = self._checksum_path.read_bytes() == self._format_checksum(data)
        else:
            is_unedited = validate is not None and validate(data)
        if not is_unedited:
            raise VaxxError(
                f"{self.path}: this file exists, and is not an unedited output of vaxx "
                f"{self.command}. Choose another --out, or add --overwrite to replace it."
            )

    def write(self, data: bytes) -> None:
        """Replace the file atomically, and then its checksum."""
        write_whole(data, self.path)
        write_whole(self._format_checksum(data), self._checksum_path)

    @property
    def _checksum_path(self) -> Path:
        return self.path.with_name(f".{self.path.name}.vaxx")

    def _format_checksum(self, data: bytes) -> bytes:
        return f"{self.command} sha256:{sha256(data).hexdigest()}".encode()


def parse_own_csv(data: bytes) -> pd.DataFrame:
    """Parse CSV that is byte for byte as vaxx writes it. Anything else gives an empty table."""
    try:
        table = pd.read_csv(BytesIO(data), dtype="str", keep_default_na=False)
    except ValueError:
        return pd.DataFrame()
    return table if table_bytes(table, Path("table.csv")) == data else pd.DataFrame()
