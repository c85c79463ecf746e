"""The command `hearsay download`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer


def download(
    name: Annotated[Literal["pheme"], typer.Argument(help="The data set.", case_sensitive=False)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save it in.")] = Path(),
    url: Annotated[
        str | None, typer.Option(help="Fetch from this mirror. The hash is checked all the same.")
    ] = None,
) -> None:
    """Fetch a public data set, and check its hash."""
    from hearsay.cli.progress import Progress
    from hearsay.feeds import download as archives

    archive = replace(archives.PHEME, url=url) if url else archives.PHEME
    with Progress() as progress:
        progress.step(f"Downloading {name} (bytes)", archive.size)
        path = archives.download(archive, out, progress.advance)
    print(f"{path} has the published hash. Next: hearsay replay {shlex.quote(str(path))}")
