// What every page needs.

import "./attachments.js";
import "./drafts.js";
import "./requests.js";

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
document.cookie = `agentchat_zone=${zone}; path=/; max-age=31536000; samesite=lax`;

// Back can revive a page as it was left: with an old sidebar, and a spinner that never stops.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// The Copy button of a code block.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  const code = button.closest(".code").querySelector("pre");
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(code.textContent);
    label.textContent = "Copied";
  } catch {
    // Browsers withhold the clipboard from plain http on anything but localhost.
    getSelection().selectAllChildren(code);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 1500);
});
