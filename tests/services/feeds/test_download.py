import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import invented
from hearsay.feeds import download


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def published(pheme, tmp_path, monkeypatch):
    """An invented archive on a loopback server, in the place of the real one."""
    archive = invented.pack(pheme, tmp_path / "served")
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/served"
        md5 = hashlib.md5(archive.read_bytes()).hexdigest()
        monkeypatch.setattr(download, "PHEME", replace(download.PHEME, url=url, md5=md5))
        (tmp_path / "here").mkdir()
        monkeypatch.chdir(tmp_path / "here")
        yield archive
        server.shutdown()


def saved(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "here").iterdir()}


def test_the_archive_is_fetched_once(hearsay, published, tmp_path):
    assert "hearsay replay PHEME_veracity.tar.bz2" in hearsay("download", "pheme").out
    assert saved(tmp_path) == {"PHEME_veracity.tar.bz2": published.read_bytes()}
    published.unlink()
    assert hearsay("download", "pheme").code == 0


def test_a_wrong_hash_leaves_no_file(hearsay, published, tmp_path):
    published.write_bytes(published.read_bytes()[:-1])
    assert hearsay("download", "pheme").failed_with("does not have the published hash")
    assert saved(tmp_path) == {}


def test_a_mirror_that_lacks_the_file_leaves_none(hearsay, published, tmp_path):
    run = hearsay("download", "pheme", "--url", f"{download.PHEME.url}-absent")
    assert run.failed_with("404")
    assert saved(tmp_path) == {}


def test_another_file_of_that_name_is_kept(hearsay, published, tmp_path):
    invented.write(tmp_path / "here" / "PHEME_veracity.tar.bz2", b"mine")
    assert hearsay("download", "pheme").failed_with("move it first")
    assert saved(tmp_path) == {"PHEME_veracity.tar.bz2": b"mine"}
