// A conversation's page.

import "./cards.js";
import "./completion.js";
import "./composer.js";
import "./earlier.js";
import "./files.js";
import "./follow.js";
import "./modes.js";
import "./panel.js";
import "./rewinds.js";
import "./socket.js";
import "./timeline.js";

// The conversation's menu.

const menu = document.getElementById("menu");

menu.addEventListener("beforetoggle", ({ newState }) => {
  if (newState !== "open") return;
  document.getElementById("title").value = document.querySelector("#heading h1").textContent;
});

for (const id of ["rename", "summarise"]) {
  document.getElementById(id).addEventListener("accepted", () => menu.hidePopover());
}
