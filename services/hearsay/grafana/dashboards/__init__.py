"""The four dashboards."""

from hearsay.grafana.dashboards import model, pipeline, spreading, thread

DASHBOARDS = [each.DASHBOARD for each in (spreading, thread, model, pipeline)]
