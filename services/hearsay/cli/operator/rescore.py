"""`hearsay rescore`."""

# About a second of work, so that live posts don't wait behind it.
_AT_ONCE = 100


def rescore() -> None:
    """Score every stored thread that the current model has not. It notifies no one."""
    from hearsay.cli.progress import Progress
    from hearsay.display.terminal import counted
    from hearsay.runners.factory import open_runner
    from hearsay.settings import load_settings
    from hearsay.store.database import open_database
    from hearsay.store.scores.due import scored_by_others

    settings = load_settings()
    with (
        open_database(settings) as database,
        Progress() as progress,
        open_runner(settings, database) as runner,
    ):
        thread_ids = database.run(scored_by_others, runner.model_version)
        progress.step("Scoring threads", len(thread_ids))
        for start in range(0, len(thread_ids), _AT_ONCE):
            runner.finish(part := thread_ids[start : start + _AT_ONCE], lambda _: None)
            progress.advance(len(part))
    print(f"Scored {counted(len(thread_ids), 'thread')} with model {runner.model_version}.")
