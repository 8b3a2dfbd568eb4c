const guide = document.getElementById("guide");
const scroller = document.getElementById("scroller");

// A suggestion vanishes once pressed, and would take the focus with it.
guide.addEventListener("submit", () => guide.focus());

// Whoever pressed one is waiting for what it brings, even if they had scrolled up to read.
new MutationObserver(() => {
  if (document.activeElement === guide) scroller.scrollTop = scroller.scrollHeight;
}).observe(guide, { childList: true, subtree: true });
