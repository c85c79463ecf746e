import errno
import shutil

import pytest

from hearsay_model.text import language
from hearsay_model.text.language import language_of
from hearsay_shared.errors import HearsayError


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("BREAKING: Gunman in Aldmere", "en"),
        ("Stay safe everyone #JeSuisIci #Solidarité", "en"),
        ("Airbus from Barcelona to Düsseldorf lands near Digne-les-Bains", "en"),
        ("#BreakingNews", "en"),
        ("BREAKING: Explosion im Hafen, mehrere Tote", "de"),
        ("URGENT : 12 morts au port selon la police #breaking #news https://example.org/en", "fr"),
        ("Según testigos, hay varios muertos tras una explosión en el puerto", "es"),
        ("Взрыв в порту, есть погибшие", "ru"),
        ("港口发生爆炸，多人死亡", "zh"),  # noqa: RUF001
        ("", "zxx"),
        ("@someone 😱😱 100% https://example.org/breaking-news", "zxx"),
    ],
)
def test_the_language_is_found(text, language):
    assert language_of(text) == language


def test_a_full_temporary_folder_is_named(monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfileobj", full)
    with pytest.raises(HearsayError, match="set TMPDIR"):
        language._identifier.__wrapped__()
