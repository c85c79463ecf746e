"""What Hearsay serves over HTTP."""
