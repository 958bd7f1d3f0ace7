"use strict";
// Conveniences only: the report reads whole, and its links work, without this script.
// A page may hold the table alone, with each session on a page of its own.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const rows = all(".sessions tbody tr");
const sectionOf = (row) => byId(row.querySelector("th a").getAttribute("href").slice(1));

// Stepping

const KINDS = ["flags", "claims", "gaps", "notes", "ticks", "concerns", "unknown"];
const KEYS = { f: "flags", c: "claims", g: "gaps" };
const stepper = document.querySelector(".stepper");
const chooser = byId("stops");
let here = null; // where the reader was last taken, since a tap on a button takes the focus

const stops = (kind = chooser.value) => all(`.transcript:not([hidden]) [data-stop~="${kind}"]`);

function choose(kind) {
  const isOffered = chooser && [...chooser.options].some((option) => option.value === kind);
  if (isOffered) chooser.value = kind;
  return isOffered;
}

function showPosition() {
  if (!stepper) return;
  const found = stops();
  const index = found.indexOf(here);
  byId("position").textContent = `${index < 0 ? "–" : index + 1} of ${found.length}`;
  byId("next").disabled = byId("previous").disabled = !found.length;
}

function reveal(element) {
  if (element.closest(".transcript[hidden]")) filterBy("");
  for (let at = element; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.matches("li, p") ? "center" : "start" });
  here?.classList.remove("current");
  here = element;
  here.classList.add("current");
  showPosition();
}

function step(forward) {
  const found = forward ? stops() : stops().reverse();
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = found.find((one) => here?.compareDocumentPosition(one) & side) ?? found[0];
  if (next) reveal(next);
}

function follow(hash) {
  const target = byId(hash.slice(1));
  if (!target) return;
  const group = target.matches("div[id^=t]") && target.querySelector("[data-stop]");
  const stop = group || target;
  if (group || stop.matches("article")) choose(stop.dataset.stop);
  reveal(stop);
}

function offerStepper() {
  for (const kind of KINDS.filter((one) => stops(one).length))
    chooser.add(new Option(kind[0].toUpperCase() + kind.slice(1), kind));
  if (!chooser.options.length) return;
  chooser.addEventListener("change", showPosition);
  byId("next").addEventListener("click", () => step(true));
  byId("previous").addEventListener("click", () => step(false));
  addEventListener("keydown", ({ key, target, ctrlKey, metaKey, altKey }) => {
    if (ctrlKey || metaKey || altKey || target.matches("[type=search], #state")) return;
    if (key === "j" || key === "k") step(key === "j");
    else if (choose(KEYS[key])) step(true);
  });
  stepper.hidden = false;
  showPosition();
}

// The table

const texts = new Map();

function textOf(row) {
  if (!texts.has(row)) {
    const parts = [...row.cells, sectionOf(row)].map((part) => part?.textContent ?? "");
    texts.set(row, parts.join(" ").toLowerCase());
  }
  return texts.get(row);
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  for (const row of rows) {
    row.hidden = !(
      ["", row.dataset.state].includes(byId("state").value) &&
      (!byId("only-flagged").checked || row.matches(".flagged")) &&
      words.every((word) => textOf(row).includes(word))
    );
    sectionOf(row)?.toggleAttribute("hidden", row.hidden);
  }
  byId("matches").textContent = `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
  showPosition();
}

function filterBy(state) {
  byId("search").value = "";
  byId("only-flagged").checked = false;
  byId("state").value = state;
  filter();
}

function offerFilters() {
  const tools = document.querySelector(".tools");
  tools.addEventListener("input", filter);
  tools.hidden = false;
  if (!stepper) return;
  const toggle = Object.assign(document.createElement("button"), { textContent: "Expand all" });
  toggle.addEventListener("click", () => {
    const opens = toggle.textContent === "Expand all";
    for (const one of all(".transcript")) one.open = opens;
    toggle.textContent = opens ? "Collapse all" : "Expand all";
  });
  byId("matches").before(toggle);
}

// A cell's rank puts the worst, the most or the newest first, and so does the first click.
function sortBy(heading) {
  const cellOf = (row) => row.cells[heading.cellIndex];
  const isRanked = "rank" in cellOf(rows[0]).dataset;
  const orders = ["ascending", "descending"];
  if (isRanked && !heading.matches(".of-state")) orders.reverse();
  const turn = orders.indexOf(heading.getAttribute("aria-sort")) + 1; // the third click undoes it
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  if (orders[turn]) heading.setAttribute("aria-sort", orders[turn]);
  const compare = (a, b) =>
    isRanked ? a.dataset.rank - b.dataset.rank : a.textContent.localeCompare(b.textContent);
  const sign = [1, -1, 0][turn];
  for (const row of [...rows].sort((a, b) => sign * compare(cellOf(a), cellOf(b)))) {
    for (const part of [row, sectionOf(row)]) part?.parentElement.append(part);
  }
  showPosition();
}

function offerSorting() {
  for (const heading of all(".sessions thead th")) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(heading));
    heading.append(button);
  }
}

addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#"]');
  if (!link) return;
  if (link.dataset.state && byId("state")) filterBy(link.dataset.state);
  choose(link.dataset.stops);
  // A second click on a link changes no hash, and must still lead there.
  if (link.getAttribute("href") === location.hash) setTimeout(follow, 0, location.hash);
});
if (byId("search")) offerFilters();
if (rows.length > 1) offerSorting();
if (stepper) offerStepper();
follow(location.hash);
