"""Checks on the five PHEME events, and on RumourEval 2019."""

from collections import Counter

from sklearn.metrics import roc_auc_score

from hearsay_shared.datasets.reader import read_dataset
from hearsay_shared.threads import scheduled_windows


def test_the_archive_gives_the_published_counts(real_pheme, model):
    dataset = read_dataset([real_pheme])
    threads = dataset.conversations
    posts = Counter(each.event for each in threads for _ in each.posts)
    assert posts == {
        "charliehebdo": 38_268,
        "ferguson": 23_403,
        "germanwings-crash": 4_489,
        "ottawashooting": 12_284,
        "sydneysiege": 23_996,
    }
    labels = Counter(each.label.veracity for each in threads)
    assert labels == {None: 3_830, "true": 1_008, "false": 393, "unverified": 571}
    assert dataset.dead_letters == []
    assert sum(len(list(scheduled_windows(each.posts))) for each in threads) == 35_272
    assert model.bundle.settings.training.unseen(each.thread_id for each in threads) == set()


def test_rumoureval_gives_the_published_counts_and_its_test_set_is_unseen(real_rumoureval, model):
    dataset = read_dataset([real_rumoureval])
    threads = dataset.conversations
    assert Counter(each.split for each in threads) == {"train": 327, "dev": 38, "test": 81}
    assert all(each.label.veracity and len(each.stances) == len(each.posts) for each in threads)
    assert len(dataset.dead_letters) == 90
    test = {each.thread_id for each in threads if each.split == "test"}
    assert model.bundle.settings.training.unseen(test) == test


def test_a_model_finds_rumors_in_an_event_that_it_never_saw(
    real_events, hearsay, database, tmp_path, monkeypatch
):
    event, folder = "ottawashooting", tmp_path / "model"
    # Two events are enough to learn from, and take a quarter of the time.
    data = [
        real_events / f"{name}-all-rnr-threads"
        for name in (event, "sydneysiege", "germanwings-crash")
    ]
    assert hearsay("train", *data, "--hold-out", event, "--out", folder).code == 0
    monkeypatch.setenv("HEARSAY_MODEL", str(folder))
    assert "On 890 labeled threads" in hearsay("replay", data[0], "--event", event).out
    rows = database.rows(
        "SELECT is_rumor, p_rumor FROM thread_scores JOIN labels USING (thread_id)"
    )
    assert len(rows) == 890
    assert roc_auc_score(*zip(*rows, strict=True)) >= 0.79
