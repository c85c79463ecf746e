"""Hearsay's dashboards, data source and alert rules for Grafana, as code."""
