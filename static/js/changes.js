// The Changes tab. Its diffs need git, so they are fetched, and never sent through the socket.

import { refresh } from "./tabs.js";

const REST_MS = 200;
const tab = document.getElementById("changes");
let timer;

// Files follows the workspace too. This tab's own answer brings the count.
function update() {
  refresh();
  if (tab.hidden) document.getElementById("recounter").dispatchEvent(new Event("recount"));
}

function soon() {
  timer ??= setTimeout(() => {
    timer = null;
    update();
  }, REST_MS);
}

function fetchUnfolded() {
  for (const later of tab.querySelectorAll("[open] > .later:has(> [data-loading])")) {
    later.dispatchEvent(new Event("unfolded"));
  }
}

document.addEventListener("files-changed", soon);
if (document.getElementById("cursor").dataset.changed !== "0") addEventListener("load", soon);

tab.addEventListener("click", ({ target }) => target.closest("[data-refresh]") && update());
tab.addEventListener("toggle", fetchUnfolded, { capture: true });

// A fold that is open when its diff changes has the new one to fetch.
tab.addEventListener("htmx:after:settle", () => setTimeout(fetchUnfolded));
