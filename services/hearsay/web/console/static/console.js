// Every page works without this script. It keeps a queue current, takes erased posts off an open page, and shades the source's words.
const REFRESH_MS = 4000;
const byId = (id, page = document) => page.getElementById(id);

async function load(address) {
  const response = await fetch(address);
  return { ok: response.ok, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

// Rows must not move under someone who is deciding, selecting text, or about to click.
const isBusy = (live) =>
  live.querySelector("details[open], :is(a, button, summary):hover") || !getSelection().isCollapsed;

// An erased post must leave the screen even then. The server says which of those on show are gone.
async function dropErased() {
  const marked = [...document.querySelectorAll("[data-post]")];
  const body = new URLSearchParams({ form_token: document.body.dataset.formToken });
  body.set("posts", JSON.stringify([...new Set(marked.map((each) => each.dataset.post))]));
  const ask = () => fetch("/erased", { method: "POST", body }).then((response) => response.json());
  const gone = marked.length ? await ask().catch(() => []) : [];
  for (const each of marked.filter((each) => gone.includes(each.dataset.post))) {
    if (each.matches("li")) each.remove();
    else location.reload();
  }
  setTimeout(dropErased, REFRESH_MS);
}

async function refresh(shown) {
  const live = byId("live");
  if (!document.hidden && !isBusy(live)) {
    const fresh = await load(location.href).then(({ page }) => byId("live", page), () => null);
    const notice = fresh ? "" : "Cannot update. This list may be out of date.";
    if (byId("freshness").textContent !== notice) byId("freshness").textContent = notice;
    if (fresh && fresh.innerHTML !== shown && !isBusy(live)) {
      const focused = live.contains(document.activeElement) && document.activeElement.id;
      shown = fresh.innerHTML;
      live.replaceWith(fresh);
      if (focused) byId(focused)?.focus();
    }
  }
  setTimeout(refresh, REFRESH_MS, shown);
}

async function shadeWords(address) {
  byId("words-note").textContent = "Finding the words that mattered…";
  const { ok, page } = await load(address).catch(() => ({}));
  if (ok) for (const id of ["source", "words-note"]) byId(id).replaceWith(byId(id, page));
  else byId("words-note").textContent = page?.getElementById("cause")?.textContent ?? "The words could not be loaded.";
}

setTimeout(dropErased, REFRESH_MS);
if (byId("live")) setTimeout(refresh, REFRESH_MS, byId("live").innerHTML);
if (byId("words-link")) shadeWords(byId("words-link").href);
