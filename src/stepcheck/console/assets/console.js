"use strict";
// Keeps a page current, or says that it cannot. Without this script, reloading does the same.
const marked = [...document.querySelectorAll("[data-live]")];
const regions = marked.length ? marked : [document.getElementById("main")];
const served = new Map(regions.map((it) => [it, it.innerHTML]));
const lost = document.getElementById("lost");
const TIMEOUT_MS = 30_000;
let edition = lost.dataset.edition;

// A question that was settled elsewhere keeps its place, with what was typed in it.
// Otherwise the next one's "yes" would slide under the pointer.
function retire(card) {
  if (card.classList.contains("closed")) return;
  card.classList.add("closed");
  for (const control of card.querySelectorAll("button, select")) control.disabled = true;
  for (const control of card.querySelectorAll("input, textarea")) control.readOnly = true;
  const row = card.querySelector(".buttons");
  const note = row.querySelector("small") ?? row.appendChild(document.createElement("small"));
  note.style.minWidth = `${note.offsetWidth}px`;
  note.role = "status";
  note.textContent = "No longer waits for you.";
}

function update(region, fresh) {
  if (served.get(region) === fresh.innerHTML) return;
  served.set(region, fresh.innerHTML);
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  const holder = fresh.id === "questions" ? fresh : fresh.querySelector("#questions");
  for (const [place, shown] of [...region.querySelectorAll(".question")].entries()) {
    const card = fresh.querySelector(`#${CSS.escape(shown.id)}`);
    if (!shown.querySelector("form")) continue;
    if (!card) {
      retire(shown);
      holder?.insertBefore(shown, holder.children[place] ?? null);
    } else if (card.querySelector("form") && !shown.classList.contains("closed")) {
      card.replaceWith(shown); // it is still open, and keeps whatever has been typed in it
    }
  }
  region.replaceChildren(...fresh.childNodes);
  const twin = [...region.querySelectorAll("a")].find((link) => link.href === focused?.href);
  (twin ?? focused)?.focus({ preventScroll: true });
}

// Gives the reason why the page could not be brought up to date, if there is one.
async function fetchNews() {
  const address = new URL(location);
  address.searchParams.set("seen", edition);
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) return response.status === 403 ? "restarted" : "fault";
  if (response.status !== 204) {
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    edition = page.getElementById("lost").dataset.edition;
    for (const region of regions) update(region, page.getElementById(region.id));
  }
  const now = new Date(response.headers.get("Date")).toISOString();
  document.getElementById("current-at").textContent = `${now.slice(0, 10)} ${now.slice(11, 19)} UTC`;
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden) {
    const cause = await fetchNews().catch(() => "gone");
    for (const it of lost.querySelectorAll("[data-cause]")) it.hidden = it.dataset.cause !== cause;
    lost.hidden = !cause;
  }
  // A page that is slow to make is asked for less often.
  setTimeout(refresh, Math.max(1000, 3 * (performance.now() - began)));
}

setTimeout(refresh, 500);
