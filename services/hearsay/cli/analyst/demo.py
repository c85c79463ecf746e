"""`hearsay demo`."""

from hearsay.cli.startup import settings_for_scoring


def demo() -> None:
    """Replay a small invented story, and explain its top alert."""
    settings = settings_for_scoring()

    from hearsay.cli.analyst.report import print_report
    from hearsay.cli.analyst.streaming import stream
    from hearsay.cli.analyst.summary import print_summary
    from hearsay.feeds.demo import read_demo
    from hearsay.store.database import open_database
    from hearsay.store.scores.explanations import load_explanation

    with open_database(settings) as database:
        summary = stream(settings, database, lambda *_: read_demo())
        print("An invented story: a blast in a harbor town. No post or account in it is real.\n")
        print_summary(summary)
        print()
        top = (summary.alerts or summary.outcomes)[0]
        print_report(database.run(load_explanation, top.thread_id))
