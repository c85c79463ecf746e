"""The console, in Chromium and over plain HTTP."""

import csv
import io
import os
import re
import shutil
import sys
import threading
from contextlib import contextmanager
from socket import create_server

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from deployments import eventually, messages
from hearsay.runners.factory import open_runner
from hearsay.settings import load_settings
from hearsay.store.database import DatabaseDownError
from hearsay.web.console.app import build_app
from hearsay.web.console.charts import reply_tree
from hearsay_shared.posts import Author
from invented import post
from live import CHATTER, RUMOR
from stack.processes import running

MARKUP = "<img src=x onerror=alert(1)><script>alert(2)</script>"
ODD_ID = "at://did:plc:a/app.bsky.feed.post/1?#%"
TOKEN = "invented-console-token"

expect.set_options(timeout=120_000)


@contextmanager
def console(database):
    with create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(build_app(load_settings(), database), log_config=None, ws="none")
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def web(database):
    """A client that is signed in with the console's own token."""
    with console(database) as client:
        client.link = (
            f"{client.base_url}/sign-in?token={load_settings().console_token_file.read_text()}"
        )
        client.get(client.link)
        yield client


@pytest.fixture
def send(database):
    def send(*posts):
        with open_runner(load_settings(), database) as runner:
            runner.send(messages(posts))
            runner.finish({each.thread_id for each in posts}, lambda _: None)

    return send


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """It must meet no script error and no dialog, and load nothing from elsewhere."""
    page, odd = browser.new_page(), []
    page.on("pageerror", lambda error: odd.append(error))
    page.on("dialog", lambda dialog: (odd.append(dialog), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or odd.append(r.url))
    yield page
    page.close()
    assert odd == []


def form_token(web):
    return re.search(r'name="form_token" value="(\w+)"', web.get("/?state=all").text)[1]


def test_by_keyboard_from_the_queue_to_a_thread_to_a_verdict(hearsay, database, web, page):
    def press(name):
        for _ in range(60):
            page.keyboard.press("Tab")
            if name in page.evaluate("document.activeElement.innerText.slice(0, 80)"):
                return page.keyboard.press("Enter")
        return pytest.fail(f"the Tab key never reaches {name}")

    page.goto(web.link)
    expect(page.get_by_role("heading", name="No posts yet")).to_be_visible()
    hearsay("demo")
    expect(page.locator(".row")).to_have_count(3)
    press("At least 12 people")
    expect(page.get_by_role("heading", name="Likely rumor")).to_be_visible()
    expect(page.locator("#source mark.up-3").first).to_be_visible()
    expect(page.locator(".replies li")).to_have_count(6)
    expect(page.locator(".depth-3")).to_contain_text("Please stop sharing")

    press("At the alert")
    expect(page.get_by_text("There were none yet.")).to_be_visible()
    page.get_by_label("Note").fill("Called the port")
    page.get_by_label("Note").press("Enter")
    press("False")
    expect(page.get_by_text("Verdict: False")).to_be_visible()
    assert page.url.endswith("/threads/demo-2?at=alert")
    assert database.rows(
        "SELECT thread_id, verdict, note FROM claims WHERE verdict IS NOT NULL"
    ) == [("demo-2", "false", "Called the port")]
    page.goto(str(web.base_url))
    expect(page.locator(".row")).to_have_count(2)


def test_markup_stays_text_and_every_page_fits_a_phone(database, web, page, send):
    hostile = f"{RUMOR} {MARKUP} {'x' * 90} police say the toll is reportedly rising"
    author = Author(handle=MARKUP)
    send(
        post(ODD_ID, text=hostile, author=author),
        post(ODD_ID, 1, MARKUP, author=author),
        post("other", text=hostile),
    )
    database.rows("""
        INSERT INTO claim_states (live) SELECT false WHERE NOT EXISTS (SELECT FROM claim_states);
        INSERT INTO alerts (thread_id, revision, model_version, claim_id)
        SELECT thread_id, revision, model_version, 1 FROM latest_scores ON CONFLICT DO NOTHING
    """)

    def check():
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.goto(web.link)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("/", "/threads", f"/threads/{MARKUP}", "/claims/1"):
        page.goto(f"{web.base_url}{path}")
        check()
    page.locator("a.post[href*='did']").click()
    expect(page.locator("#source mark").first).to_be_visible()
    check()
    page.get_by_role("button", name="Mute").click()
    expect(page.get_by_role("button", name="Unmute")).to_be_visible()
    page.get_by_role("button", name="Detach").click()
    expect(page.get_by_role("link", name="Claim 2")).to_be_visible()
    assert database.rows("SELECT thread_id, muted FROM claims ORDER BY claim_id") == [
        ("other", True),
        (ODD_ID, False),
    ]


def test_with_a_token_a_link_leads_through_signing_in(database, page, send, monkeypatch):
    monkeypatch.setenv("HEARSAY_CONSOLE_TOKEN", TOKEN)
    monkeypatch.setenv("HEARSAY_PUBLIC_URL", "https://hearsay.invalid")
    send(post("a", text=CHATTER))
    with console(database) as web:
        for path in ("/", "/threads/a", "/threads.csv?state=all", "/words/threads/a", "/nowhere"):
            assert web.get(path).status_code == 401
        assert web.get("/health").status_code == 200
        hosts = ("hearsay.invalid", "192.0.2.1:8000", "other.invalid")
        assert [web.get("/", headers={"host": h}).status_code for h in hosts] == [401, 401, 400]
        page.goto(f"{web.base_url}/threads/a")
        for token in ("wrong", TOKEN):
            page.get_by_label("Token").fill(token)
            page.get_by_label("Token").press("Enter")
            page.wait_for_selector("[role=alert]" if token == "wrong" else "#source mark")
        page.get_by_role("button", name="Unverified").click()
        expect(page.get_by_role("button", name="Take back")).to_be_visible()
    assert database.rows("SELECT * FROM labels") == [("a", True, "unverified", "user")]


def test_other_hosts_and_other_sites_forms_are_refused(database, web, send):
    send(post("a", text=RUMOR))
    for host in ("other.invalid", "localhost.other.invalid", "192.0.2.1", "["):
        assert web.get("/", headers={"host": host}).status_code == 400
    good = {"muted": "yes", "form_token": form_token(web), "next": "//other.invalid"}
    for form, headers, status in (
        (good | {"form_token": "é"}, {}, 403),
        (good, {"origin": "http://127.0.0.1:1"}, 403),
        (good, {"origin": "null"}, 403),
        (good, {"sec-fetch-site": "same-site"}, 403),
        (good | {"note": "x" * 70_000}, {}, 413),
    ):
        assert web.post("/claims/1/mute", data=form, headers=headers).status_code == status
    assert database.rows("SELECT muted FROM claims") == [(False,)]
    assert web.post("/claims/1/mute", data=good).headers["location"] == "/"
    assert database.rows("SELECT muted FROM claims") == [(True,)]


def test_a_session_is_secure_on_the_public_host_and_ends_with_its_token(database, monkeypatch):
    monkeypatch.setenv("HEARSAY_CONSOLE_TOKEN", TOKEN)
    monkeypatch.setenv("HEARSAY_PUBLIC_URL", "https://hearsay.invalid")
    with console(database) as web:
        assert "set-cookie" not in web.post("/sign-in", data={"token": "wrong"}).headers
        assert web.get("/", headers={"host": "["}).status_code == 400
        assert web.get("/", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 200
        public, local = (
            web.post("/sign-in", data={"token": TOKEN}, headers=headers).headers["set-cookie"]
            for headers in ({"host": "hearsay.invalid"}, {})
        )
        assert public.endswith("; httponly; samesite=lax; secure")
        assert local.endswith("; httponly; samesite=lax")
        session = local.partition(";")[0]
        cookies = (session, session.replace("=", "=A", 1), "hearsay_session=")
        assert [web.get("/", headers={"cookie": c}).status_code for c in cookies] == [200, 401, 401]
    monkeypatch.setenv("HEARSAY_CONSOLE_TOKEN", f"another-{TOKEN}")
    with console(database) as web:
        assert web.get("/", headers={"cookie": session}).status_code == 401


def test_a_large_form_is_refused_when_it_does_not_state_its_length(web):
    response = web.post("/sign-in", content=iter([b"x" * 40_000] * 2))
    assert (response.status_code, response.headers["cache-control"]) == (413, "no-store")
    assert "A form can hold at most 64,000 bytes." in response.text


def test_the_command_wants_a_token_off_loopback_and_a_free_port(hearsay, database):
    assert hearsay("serve", "--host", "192.0.2.1").failed_with("needs HEARSAY_CONSOLE_TOKEN")
    with create_server(("127.0.0.1", 0)) as taken:
        assert hearsay("serve", "--port", taken.getsockname()[1]).failed_with("cannot listen")


def test_filters_search_pages_and_export(web, send, monkeypatch):
    def found(**filters):
        content = web.get("/threads.csv", params=filters).content.decode("utf-8-sig")
        return {row["thread_id"]: row for row in csv.DictReader(io.StringIO(content))}

    send(post("a", text=RUMOR), post("b", text=CHATTER), post("c", text="=1+1 is 100% fine"))
    assert list(found()) == ["a"]
    assert found(state="all")["c"]["text"] == "'=1+1 is 100% fine"
    assert found()["a"]["link"] == f"{web.base_url}/threads/a"
    searches = {"HARBOR 12": "ab", "%": "c", "_": "", "'; --\0": "", "@invented-0 fine": "c"}
    assert {q: "".join(sorted(found(state="all", q=q))) for q in searches} == searches
    assert (len(found(state="all", event="event")), found(state="all", origin="x")) == (3, {})
    assert RUMOR in web.get("/claims.csv").text

    monkeypatch.setattr("hearsay.web.console.queue_pages.PAGE_SIZE", 2)
    monkeypatch.setattr("hearsay.web.console.queue_pages.MAX_EXPORT", 2)
    pages = [web.get(f"/threads?state=all&sort=top&page={n}").text for n in (1, 2)]
    assert [(each.count('class="row"'), "Next" in each) for each in pages] == [
        (2, True),
        (1, False),
    ]
    assert web.get("/threads.csv?state=all").status_code == 413


def test_error_pages_name_the_cause(database, web, send, monkeypatch):
    send(post("a", text=CHATTER), post("a", 1))
    for path, status, cause in (
        ("/threads/a-1", 404, "is a reply in thread a"),
        ("/threads/%00", 404, "There is no thread"),
        ("/threads/a?at=alert", 404, "has raised no alert"),
        (f"/claims/{10**30}", 404, "There is no claim"),
        ("/nowhere", 404, "no page at this address"),
        ("/?page=0", 400, "not valid"),
        ("/?state=x", 400, "not valid"),
        ("/?q=zzz", 200, "Nothing matches"),
    ):
        response = web.get(path)
        assert (response.status_code, cause in response.text) == (status, True), path

    def down(*_):
        raise DatabaseDownError

    monkeypatch.setattr(database, "once", down)
    assert [web.get(path).status_code for path in ("/", "/health")] == [503, 503]


def test_the_tree_holds_every_reply_once():
    parents = {1: "a", 2: "absent", 3: "a-1", 4: "a-5", 5: "a-4"}
    replies = [post("a", number, parent_id=parent) for number, parent in parents.items()]
    rows = [(each.id[-1], depth) for each, depth in reply_tree(post("a"), replies)]
    assert rows == [("1", 1), ("3", 2), ("2", 1), ("4", 1), ("5", 2)]


def test_with_no_token_set_the_command_makes_a_private_one_and_prints_a_link(
    database, send, tmp_path
):
    send(post("a", text=RUMOR))
    links = []
    for log in (tmp_path / "first", tmp_path / "second"):
        with running([sys.executable, "-m", "hearsay", "serve", "--port", "0"], log, os.environ):
            link = eventually(lambda log=log: re.search(r"(\S+)/sign-in\S+", log.read_text()))
            with httpx.Client(base_url=link[1], follow_redirects=True) as web:
                refused = [web.get(path) for path in ("/claims/1", "/sign-in", "/sign-in?token=")]
                refused += [web.post("/claims/1/mute", data={"muted": "yes"})]
                assert [each.status_code for each in refused] == [401] * 4
                assert not any("form-token" in each.text for each in refused)
                signed_in = web.get(link[0])
                assert (RUMOR in signed_in.text, signed_in.url.query) == (True, b"")
        links.append(link[0].removeprefix(link[1]))
    assert links[0] == links[1]
    assert load_settings().console_token_file.stat().st_mode & 0o777 == 0o600


def test_an_erased_post_leaves_the_pages_that_are_open(hearsay, web, browser, send):
    send(
        post("a", text=f"{RUMOR} in Quillhaven"), post("b", text=RUMOR), post("b", 1, "Quillhaven")
    )
    with browser.new_context() as context:
        context.new_page().goto(web.link)
        pages = {
            path: context.new_page() for path in ("/", "/claims/1", "/threads/a", "/threads/b")
        }
        for path, page in pages.items():
            page.goto(f"{web.base_url}{path}")
            expect(page.locator("main")).to_contain_text("Quillhaven")
        pages["/"].locator("summary").click()  # The queue does not update while this is open.
        hearsay("forget", "a", "b-1")
        for page in pages.values():
            expect(page.locator("main")).not_to_contain_text("Quillhaven")
        expect(pages["/claims/1"].locator(".lead")).to_have_text(RUMOR)
