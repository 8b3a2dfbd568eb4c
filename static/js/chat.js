// A conversation's page.

import "./cards.js";
import "./composer.js";
import "./earlier.js";
import "./follow.js";
import "./modes.js";
import "./panel.js";
import "./socket.js";

// These are loaded once the page has something for them to do.

const ON_DEMAND = {
  "a[data-file], .one-file": () => import("./files.js"),
  ".rewinding > form": () => import("./rewinds.js"),
  ".timeline, [data-since]": () => import("./timeline.js"),
};

function loadNeeded() {
  for (const [needs, load] of Object.entries(ON_DEMAND)) if (document.querySelector(needs)) load();
}

for (const type of ["revised", "prepended", "htmx:after:settle"]) document.addEventListener(type, loadNeeded);
loadNeeded();

document.getElementById("composer").addEventListener("input", ({ target }) => {
  if (/[@＠]|^[/／]/.test(target.value)) import("./completion.js");
});

// The conversation's menu.

const menu = document.getElementById("menu");

menu.addEventListener("beforetoggle", ({ newState }) => {
  if (newState !== "open") return;
  document.getElementById("title").value = document.querySelector("#heading h1").textContent;
});

for (const id of ["rename", "summarise"]) {
  document.getElementById(id).addEventListener("accepted", () => menu.hidePopover());
}
