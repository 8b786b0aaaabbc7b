"""Opening a file that may be compressed."""

import gzip
import sys
from pathlib import Path
from typing import Any

from vaxx.io import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DAMAGED = (EOFError, gzip.BadGzipFile, zstd.ZstdError)
DEFLATE_BEST_RATIO = 1032
WINDOW: Any = {zstd.DecompressionParameter.window_log_max: 31}  # Reddit's dumps need all 2 GiB


def unpacked(path: Path) -> Any:
    """A file's bytes as a stream, whether it is plain, gzip or Zstandard.

    Its size is checked first, by unpacking it without keeping it: a trailer cannot be trusted.
    """
    limits.check_size(packed := path.stat().st_size)
    with path.open("rb") as file:
        magic = file.read(4)
    is_gzip = magic.startswith(b"\x1f\x8b")
    if not is_gzip and magic != b"\x28\xb5\x2f\xfd":
        return path.open("rb")

    def stream() -> Any:
        return gzip.open(path) if is_gzip else zstd.open(path, options=WINDOW)

    if not is_gzip or packed * DEFLATE_BEST_RATIO > limits.MAX_BYTES:
        size = 0
        with stream() as measured:
            while block := measured.read(2**20):
                limits.check_size(size := size + len(block))
    return stream()
