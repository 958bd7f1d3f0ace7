"use strict";
// Conveniences only: the report reads whole, and its links work, without this script.
const transcripts = [...document.querySelectorAll(".transcript")];
const rows = [...document.querySelectorAll(".sessions tbody tr")];
const byId = (id) => document.getElementById(id);

function reveal(element) {
  const hidden = element.closest(".transcript[hidden]");
  if (hidden) hidden.hidden = false;
  for (let at = element; at; at = at.parentElement) if (at.matches("details")) at.open = true;
  if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView({ block: element.matches(".transcript") ? "start" : "center" });
}

function followLink() {
  const target = byId(location.hash.slice(1));
  if (target) reveal(target);
}

function stepToFlag(forward) {
  const flags = [...document.querySelectorAll(".transcript:not([hidden]) .flag")];
  const side = forward ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  if (!forward) flags.reverse();
  const here = document.activeElement;
  const next = flags.find((flag) => here.compareDocumentPosition(flag) & side) ?? flags[0];
  if (next) reveal(next);
}

function offerTools() {
  let texts;
  const filter = () => {
    texts ??= transcripts.map((one) => one.textContent.toLowerCase());
    const words = byId("search").value.toLowerCase().split(/\s+/);
    transcripts.forEach((one, index) => {
      const wanted = !byId("only-flagged").checked || one.querySelector(".flag");
      one.hidden = !(wanted && words.every((word) => texts[index].includes(word)));
      rows[index].hidden = one.hidden;
    });
    const shown = transcripts.filter((one) => !one.hidden).length;
    byId("matches").textContent = `${shown} of ${transcripts.length}`;
  };
  byId("search").addEventListener("input", filter);
  byId("only-flagged").addEventListener("change", filter);
  let expanded = false;
  byId("toggle-all").addEventListener("click", (event) => {
    expanded = !expanded;
    for (const one of transcripts) one.open = expanded;
    event.target.textContent = expanded ? "Collapse all" : "Expand all";
  });
  document.querySelector(".tools").hidden = false;
}

addEventListener("hashchange", followLink);
// A second click on a row changes no hash, and must still open its session.
for (const row of rows) row.querySelector("a").addEventListener("click", () => setTimeout(followLink));
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.type === "search") return;
  if (event.key === "j" || event.key === "k") stepToFlag(event.key === "j");
});
if (byId("search")) offerTools();
document.querySelector(".keys").hidden = !document.querySelector(".flag");
followLink();
