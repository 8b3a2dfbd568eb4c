// The Changes tab. Its diffs need git, so they are fetched, and never sent through the socket.

const REST_MS = 200;
const tab = document.getElementById("changes");
let timer;

const ask = (selector, type) => tab.querySelector(selector).dispatchEvent(new Event(type));

// The tab's own answer brings the count.
const update = () => (tab.hidden ? ask("#recounter", "recount") : ask(".refresher", "refresh"));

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
