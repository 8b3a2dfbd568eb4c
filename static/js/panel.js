// The panel's tabs. One whose content is fetched refreshes when shown, after a run and after an outage.

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

function refresh() {
  const shown = "[role=tabpanel]:not([hidden]) [hx-trigger=refresh]";
  document.querySelector(shown)?.dispatchEvent(new Event("refresh"));
}

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
  chosen.focus();
  refresh();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => select(tab));
  tab.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) select(tabs.at((index + step) % tabs.length));
  });
});

document.addEventListener("status-changed", refresh);
document.addEventListener("reconnected", refresh);

// A slow refresh must not bring back a view that the user has left since.
document.addEventListener("htmx:after:request", (event) => {
  const { sourceEvent, sourceElement } = event.detail.ctx;
  if (sourceEvent.type === "refresh" && !sourceElement.isConnected) event.preventDefault();
});

// The Changes tab. Its diffs need git, so they are fetched, and never sent through the socket.

const REST_MS = 200;
const changes = document.getElementById("changes");
let timer;

// Files follows the workspace too. This tab's own answer brings the count.
function update() {
  refresh();
  if (changes.hidden) document.getElementById("recounter").dispatchEvent(new Event("recount"));
}

function soon() {
  timer ??= setTimeout(() => {
    timer = null;
    update();
  }, REST_MS);
}

function fetchUnfolded() {
  for (const later of changes.querySelectorAll("[open] > .later:has(> [data-loading])")) {
    later.dispatchEvent(new Event("unfolded"));
  }
}

document.addEventListener("files-changed", soon);
if (document.getElementById("cursor").dataset.changed !== "0") addEventListener("load", soon);

changes.addEventListener("click", ({ target }) => target.closest("[data-refresh]") && update());
changes.addEventListener("toggle", fetchUnfolded, { capture: true });

// A fold that is open when its diff changes has the new one to fetch.
changes.addEventListener("htmx:after:settle", () => setTimeout(fetchUnfolded));
