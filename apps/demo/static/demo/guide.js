const guide = document.getElementById("guide");
const scroller = document.getElementById("scroller");

guide.addEventListener("submit", () => {
  // A suggestion vanishes once pressed, and would take the focus with it.
  guide.focus();
  // Whoever pressed one is waiting for what it brings, even if they had scrolled up to read.
  scroller.dispatchEvent(new Event("catch-up"));
});
