"""Judge the paper's networks, our own configuration and trained bundles."""

REPORT_FILE = "report.md"
JSON_FILE = "report.json"
