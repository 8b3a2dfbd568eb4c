// The panel's tabs. One whose content is fetched refreshes when shown, after a run and after an outage.

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));

export function refresh() {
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
