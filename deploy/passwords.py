"""A script that adds the passwords that `.env` lacks. The volumes need the old ones kept."""

import re
import secrets
from pathlib import Path

NAMES = (
    "POSTGRES_PASSWORD",
    "HEARSAY_READER_PASSWORD",
    "HEARSAY_CONSOLE_TOKEN",
    "GRAFANA_PASSWORD",
)

file = Path(".env")
file.touch(mode=0o600)
file.chmod(0o600)
present = re.findall(r"^\s*(?:export\s+)?(\w+)[ \t]*=[ \t]*\S", file.read_text("utf-8-sig"), re.M)
if lines := [f"{name}={secrets.token_hex(24)}\n" for name in NAMES if name not in present]:
    with file.open("a") as end:
        end.writelines(["\n", *lines])
