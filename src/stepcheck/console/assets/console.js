"use strict";
// Keeps a run's page current. Without this script, reloading does the same.
const served = new Map([...document.querySelectorAll("[data-live]")].map((it) => [it, it.innerHTML]));
const editionOf = (page) => page.getElementById("edition").dataset.edition;
let edition = editionOf(document);

function update(region, fresh) {
  if (served.get(region) === fresh.innerHTML) return;
  served.set(region, fresh.innerHTML);
  const focused = region.contains(document.activeElement) ? document.activeElement : null;
  // A question that is still open keeps its own form, with whatever has been typed in it.
  for (const card of fresh.querySelectorAll(".question:has(form)")) {
    const shown = document.getElementById(card.id);
    if (shown) card.replaceWith(shown);
  }
  region.replaceChildren(...fresh.childNodes);
  const twin = [...region.querySelectorAll("a")].find((link) => link.href === focused?.href);
  (twin ?? focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden) {
    try {
      const address = new URL(location);
      address.searchParams.set("seen", edition);
      const response = await fetch(address);
      if (response.status !== 204) {
        const page = new DOMParser().parseFromString(await response.text(), "text/html");
        edition = editionOf(page);
        for (const region of served.keys()) update(region, page.getElementById(region.id));
      }
      document.getElementById("lost").hidden = true;
    } catch {
      document.getElementById("lost").hidden = false;
    }
  }
  // A run that is slow to read is read less often.
  setTimeout(refresh, Math.max(1000, 3 * (performance.now() - began)));
}

setTimeout(refresh, 500);
