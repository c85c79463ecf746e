"""The download of a public data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pooch

from hearsay_shared.errors import HearsayError, first_line


@dataclass(frozen=True)
class Archive:
    """A data set's published file."""

    file_name: str
    url: str
    md5: str
    size: int


PHEME = Archive(
    "PHEME_veracity.tar.bz2",
    "https://ndownloader.figshare.com/files/11767817",
    "11530d4c0c7127fc78bbc1e46f2498f8",
    46_529_729,
)
_TIMEOUT_SECONDS = 10


@dataclass
class _ProgressBar:
    """The part of tqdm's interface that pooch reports to."""

    update: Callable[[int], None]

    def reset(self) -> None:
        self.update = lambda count: None  # pooch goes on to report the whole size again.

    def close(self) -> None:
        pass


def download(archive: Archive, folder: Path, on_bytes: Callable[[int], None]) -> Path:
    """Fetch the archive and return its path. The file appears only once its hash is right."""
    path = folder / archive.file_name
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=_ProgressBar(on_bytes), timeout=_TIMEOUT_SECONDS)
    try:
        if path.exists() and pooch.file_hash(path, "md5") != archive.md5:
            raise HearsayError(f"{path} exists and is not the published archive; move it first")
        pooch.retrieve(
            archive.url, f"md5:{archive.md5}", archive.file_name, folder, downloader=downloader
        )
    except OSError as error:
        raise HearsayError(f"cannot download {archive.url}: {first_line(error)}") from error
    except ValueError as error:
        raise HearsayError(
            f"the file at {archive.url} does not have the published hash, so it was discarded"
        ) from error
    return path
