"""The entry point of `python -m hearsay`."""

from hearsay.cli.app import main

main()
