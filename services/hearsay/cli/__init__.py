"""The command line. `app.py` lists the commands, whose folders are named for their readers."""
