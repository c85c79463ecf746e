"""The evaluation of the paper's networks, of Hearsay's own training, and of trained bundles."""

REPORT_FILE = "report.md"
JSON_FILE = "report.json"
