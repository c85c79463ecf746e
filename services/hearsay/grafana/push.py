"""Installation into a running Grafana. Uids are fixed, so a second push only updates."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hearsay.grafana.dashboards import DASHBOARDS
from hearsay.grafana.data_source import FOLDER, Json
from hearsay.grafana.rules import RULES
from hearsay_shared.errors import HearsayError, first_line

try:
    from grafana_client import GrafanaApi
    from grafana_client.client import GrafanaException
except ImportError as error:
    raise HearsayError(
        "this needs the grafana extra: in Hearsay's folder, run pip install '.[grafana]'"
    ) from error


def connect(url: str, token: str) -> Any:
    """Return a client, or raise HearsayError if Grafana does not accept the token."""
    grafana = GrafanaApi.from_url(url.rstrip("/"), credential=token, timeout=30)
    with _translating_errors():
        if not isinstance(grafana.datasource.list_datasources(), list):
            raise HearsayError("that address does not answer like Grafana's API")
    return grafana


def install(grafana: Any, data_source: Json) -> Iterator[str]:
    """Install the data source, dashboards and rules, and yield each one's name when it is done."""
    with _translating_errors():
        if not _find(grafana.folder.get_folder, FOLDER["uid"]):
            grafana.folder.create_folder(**FOLDER)
        if _find(grafana.datasource.get_datasource_by_uid, data_source["uid"]):
            grafana.datasource.update_datasource_by_uid(data_source["uid"], data_source)
        else:
            grafana.datasource.create_datasource(data_source)
        yield "the data source"

        for each in DASHBOARDS:
            saved = {"dashboard": each, "folderUid": FOLDER["uid"], "overwrite": True}
            grafana.dashboard.update_dashboard(saved)
            yield f"the dashboard: {each['title']}"

        rules = grafana.alertingprovisioning
        for rule in RULES:
            if _find(rules.get_alertrule, rule["uid"]):
                rules.update_alertrule(rule["uid"], rule, disable_provenance=True)
            else:
                rules.create_alertrule(rule, disable_provenance=True)
            yield f"the rule: {rule['title']}"


def _find(get: Callable[[str], object], uid: str) -> object:
    try:
        return get(uid)
    except GrafanaException as error:
        if error.status_code != 404:
            raise
        return None


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except GrafanaException as error:
        hint = "; check HEARSAY_GRAFANA_TOKEN" if error.status_code in (401, 403) else ""
        raise HearsayError(f"Grafana refused: {first_line(error)[:200]}{hint}") from None
    except OSError as error:
        raise HearsayError(f"cannot reach Grafana ({type(error).__name__})") from None
