"""An evaluation's results, written as Markdown, plots and JSON."""
