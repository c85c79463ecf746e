"""The commands under `hearsay grafana`, which install the dashboards."""

from pathlib import Path
from typing import Annotated

import typer

from hearsay.grafana.data_source import data_source
from hearsay.grafana.files import write_files
from hearsay_shared.errors import HearsayError

app = typer.Typer(help="Install the dashboards, data source and alert rules.", no_args_is_help=True)

DatabaseHost = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Where Grafana reaches Postgres.",
        show_default="as in HEARSAY_DATABASE_URL",
    ),
]


@app.command()
def push(
    url: Annotated[str, typer.Argument(metavar="URL", help="Grafana's address.")],
    database_host: DatabaseHost = None,
) -> None:
    """Install or update the dashboards in a running Grafana, with HEARSAY_GRAFANA_TOKEN."""
    # `write` works without the grafana extra and the database, so these are imported here.
    from hearsay.grafana.push import connect, install
    from hearsay.settings import load_settings, web_address
    from hearsay.store.database import open_database
    from hearsay.store.operations.reader_role import set_up_reader

    settings = load_settings()
    if not (settings.grafana_token and settings.reader_password and settings.database_url):
        raise HearsayError(
            "this needs HEARSAY_GRAFANA_TOKEN (of a service account), HEARSAY_READER_PASSWORD "
            "(for the read-only role) and HEARSAY_DATABASE_URL (a Postgres that Grafana can reach)"
        )
    try:
        url = web_address(url, "https", "http")
    except ValueError as error:
        raise HearsayError(f"Grafana's address is not valid: {error}") from None
    password = settings.reader_password.get_secret_value()
    grafana = connect(url, settings.grafana_token.get_secret_value())
    with open_database(settings) as database:
        definition = data_source(database.address(), password, database_host)
        database.run(set_up_reader, password)
    for name in install(grafana, definition):
        print(f"Installed {name}")


@app.command()
def write(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A provisioning folder.")],
    database: Annotated[
        str, typer.Option(metavar="URL", help="Where Grafana reaches Postgres.")
    ] = "postgresql://postgres:5432/hearsay?sslmode=disable",
) -> None:
    """Write provisioning files. Grafana takes HEARSAY_READER_PASSWORD from its own environment."""
    try:
        write_files(folder, database)
    except OSError as error:
        raise HearsayError(f"cannot write to {folder}: {error.strerror}") from error
    print(f"Wrote the files for /etc/grafana/provisioning to {folder}")
