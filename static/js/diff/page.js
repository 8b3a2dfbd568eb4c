// The page of the whole change: its layout, and noticing that it is out of date.

import "./keys.js";
import { reload } from "./files.js";

const page = document.getElementById("diff-page");
const outdated = document.getElementById("outdated");
const CHECK_MS = 5000;
let { revision } = page.dataset;

for (const choice of document.querySelectorAll("[name=layout]")) {
  const apply = () => page.classList.toggle("split", choice.value === "split");
  choice.addEventListener("change", () => {
    apply();
    localStorage.setItem("diff-layout", choice.value);
  });
  if (choice.value === localStorage.getItem("diff-layout")) choice.checked = true;
  if (choice.checked) apply();
}

// With a revision, the server reads the files only if the conversation has moved on.
async function check(since) {
  if (!document.hidden) {
    try {
      const response = await fetch(`${page.dataset.check}?revision=${since}`, { headers: { "HX-Request": "true" } });
      if (response.status !== 200) return;
      const found = await response.json();
      revision = found.revision;
      outdated.hidden = found.version === page.dataset.version;
    } catch {
      // The next check may get through.
    }
  }
}

async function keepChecking() {
  if (outdated.hidden) await check(revision);
  setTimeout(keepChecking, CHECK_MS);
}

setTimeout(keepChecking, CHECK_MS);
document.addEventListener("visibilitychange", () => check(""));
outdated.querySelector("[data-reload]").addEventListener("click", () => reload());
document.getElementById("undo-revert")?.addEventListener("accepted", () => reload());
