"""The README and the walk-through work as written.

The steps are read from the pages, so a new example runs without a change here. A `text` block
is the output of the block before it.
"""

import hashlib
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import invented
from deployments import eventually
from hearsay.feeds import download
from live import RUMOR
from loopback.server import Answer, Server
from stack.processes import running

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
WALKTHROUGH = ROOT / "docs/analyst/walkthrough.md"

# `make` is only asked what it would do, since its targets install, start servers or run these
# tests. Any `hearsay` command in its answer is run.
NOT_RUN = {"source .venv/bin/activate": "The tests already run in that environment."}

STEP = re.compile(
    r"```(?P<language>\w*)\n(?P<block>.*?)```|`(?P<inline>(?:hearsay|make|eval) [^`]+)`", re.DOTALL
)
SCORE = re.compile(r"(\d+(?=%)|[+-]\d\.\d\d)")


def shows(line, printed):
    """Say whether a line of a page shows a printed line.

    `...` stands for any text, and scores can differ a little, as they do between CPUs.
    """
    parts = SCORE.split(" ".join(line.split()))
    texts = [".*".join(map(re.escape, each.split("..."))) for each in parts[::2]]
    match = re.fullmatch(SCORE.pattern.join(texts), " ".join(printed.split()))
    return match and all(
        abs(float(shown) - float(real)) <= (0.15 if "." in shown else 3)
        for shown, real in zip(parts[1::2], match.groups(), strict=True)
    )


def check_output(block, output):
    """Check that the output has the block's lines, in their order."""
    printed = iter(output.splitlines())
    for line in block.splitlines():
        if line.strip(". "):
            assert any(shows(line, each) for each in printed), f"{line!r} is not in:\n{output}"


class Reader:
    """A user who types each command of a page into a terminal."""

    def __init__(self, hearsay, feed, use_console):
        self._hearsay, self._feed, self._use_console = hearsay, feed, use_console

    def follow(self, page):
        output = ""
        for step in STEP.finditer(page.read_text()):
            if step["inline"]:
                self.type(step["inline"])
            elif step["language"] == "text":
                check_output(step["block"], output)
            elif step["language"] == "python":
                with redirect_stdout(io.StringIO()) as printed:
                    exec(step["block"], {})
                output = printed.getvalue()
            else:
                assert step["language"] == "sh"
                output = "".join(map(self.type, step["block"].splitlines()))

    def type(self, line):
        """Run one command, and return its output."""
        if line in NOT_RUN:
            return ""
        match shlex.split(re.sub(r'^eval "\$\((.*)\)"', r"\1", line), comments=True):
            case ["make", *targets]:
                plan = subprocess.check_output(["make", "--dry-run", *targets], cwd=ROOT, text=True)
                commands = re.findall(r"^\.venv/bin/(hearsay .*)", plan, re.MULTILINE)
                return "".join(map(self.type, commands))
            case ["hearsay", "watch", "bluesky", *keywords]:
                return self._watch(keywords)
            case ["hearsay", "serve"]:
                with self._until_ctrl_c("serve", "--port", "0") as wait_for:
                    self._use_console(wait_for(r"(http\S+token=\S+)\n")[1])
                    return wait_for(".*")[0]
            case ["hearsay", *arguments]:
                run = self._hearsay(*arguments)
                assert run.code == 0, f"{line}: {run.err}"
                return run.out
        pytest.fail(f"{line!r} is neither run nor listed in NOT_RUN")

    def _watch(self, keywords):
        with self._until_ctrl_c("watch", "bluesky", *keywords) as wait_for:
            wait_for("Watching")
            eventually(lambda: self._feed.connected)
            rumor = self._feed.post(f"{RUMOR} {keywords[-1]}")
            for reader in ("bo", "cy", "di"):
                self._feed.repost(rumor, reader)
            return wait_for(".*Likely rumor.*")[0]

    @contextmanager
    def _until_ctrl_c(self, *arguments):
        """Run a command that never ends. Yield a function that waits for a match in its output."""
        log = Path(f"{arguments[0]}.log")
        with running([sys.executable, "-m", "hearsay", *arguments], log, os.environ) as process:

            def search(pattern):
                assert process.poll() is None, log.read_text()
                return re.search(pattern, log.read_text(), re.DOTALL)

            yield lambda pattern: eventually(lambda: search(pattern))
            process.send_signal(signal.SIGINT)
            assert process.wait() == 0


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def _named_files(pheme, tmp_path, monkeypatch):
    """Invent the files that the README names, and the archive that it downloads."""
    invented.write(tmp_path / "tweets.jsonl", invented.tweet(1, RUMOR))
    invented.write(tmp_path / "posts.csv", b"id,text,created_at\n2,Good morning,2026-03-12 08:12\n")
    content = invented.pack(pheme, tmp_path / "served").read_bytes()
    with Server() as server:
        server.scripted["/"].append(Answer(body=content))
        served = replace(download.PHEME, url=server.url, md5=hashlib.md5(content).hexdigest())
        monkeypatch.setattr(download, "PHEME", served)
        yield


@pytest.mark.usefixtures("_named_files")
def test_the_readme_works(hearsay, database, bluesky_server):
    links = []
    Reader(hearsay, bluesky_server, links.append).follow(README)
    assert len(links) == 1
    origins = {origin for (origin,) in database.rows("SELECT origin FROM thread_scores")}
    assert origins == {"demo", "bluesky", "tweets.jsonl", "posts.csv", "pheme"}


def test_the_walkthrough_works_to_its_end(hearsay, database):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    steps = re.search(r"^1\. .*?\n\n", WALKTHROUGH.read_text(), re.DOTALL | re.MULTILINE)[0]

    def use_console(link):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
            page = browser.new_page()
            page.set_default_timeout(120_000)
            page.goto(link)
            assert page.locator(".row").count() == 3
            page.get_by_role("link", name=re.search('"(.*?)"', steps)[1]).click()
            page.wait_for_selector("#source mark")
            page.get_by_label("Note").fill(re.search("`(.*?)`", steps)[1])
            page.get_by_role("button", name="False").click()
            page.wait_for_selector(".judged")
            seen = page.inner_text("body")
            with page.expect_navigation():
                page.get_by_role("link", name="Claims").click()
            assert page.locator(".row").count() == 2
            page.get_by_label("Show").select_option(label="With a verdict")
            with page.expect_navigation():
                page.get_by_role("button", name="Apply").click()
            assert page.locator(".row").count() == 1
            seen += page.inner_text("body")
        assert [label for label in re.findall(r"\*\*(.*?)\*\*", steps) if label not in seen] == []

    Reader(hearsay, None, use_console).follow(WALKTHROUGH)
    judged = database.rows("SELECT thread_id FROM claims WHERE verdict IS NOT NULL ORDER BY 1")
    assert judged == [("demo-2",), ("demo-3",)]


@pytest.mark.parametrize(
    "block", ["Likely rumor: 75%", "Likely story: 65%", "+0.60 latent\nLikely ...", "-0.60 latent"]
)
def test_output_that_was_not_printed_is_noticed(block):
    output = "Likely rumor: 65%\n  +0.60  latent"
    check_output("Likely ... 64%\n...\n+0.62 latent", output)
    with pytest.raises(AssertionError):
        check_output(block, output)
