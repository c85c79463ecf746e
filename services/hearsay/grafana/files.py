"""The provisioning files that `hearsay grafana write` makes. They are JSON, which is valid YAML."""

import json
from pathlib import Path

from hearsay.grafana.dashboards import DASHBOARDS
from hearsay.grafana.data_source import FOLDER, Json, data_source
from hearsay.grafana.rules import GROUP, RULES

_SET_BY_GROUP = ("orgID", "folderUID", "ruleGroup")


def write_files(folder: Path, database_url: str) -> None:
    provider = {
        "name": "hearsay",
        "type": "file",
        # The alert rules find their folder by its title. A `folderUid` here would make a second.
        "folder": FOLDER["title"],
        "options": {"path": "/etc/grafana/provisioning/dashboards/hearsay"},
    }
    rules = [{key: rule[key] for key in rule if key not in _SET_BY_GROUP} for rule in RULES]
    group = {"orgId": 1, "name": GROUP, "folder": FOLDER["title"], "interval": "1m", "rules": rules}
    postgres = data_source(database_url, "$HEARSAY_READER_PASSWORD")
    files: dict[str, Json] = {
        "datasources/hearsay.yaml": {"apiVersion": 1, "datasources": [postgres]},
        "dashboards/hearsay.yaml": {"apiVersion": 1, "providers": [provider]},
        "alerting/hearsay.yaml": {"apiVersion": 1, "groups": [group]},
        **{f"dashboards/hearsay/{each['uid']}.json": each for each in DASHBOARDS},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
