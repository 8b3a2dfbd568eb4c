// The keys that the list of shortcuts names, and the list itself.

const dialog = document.getElementById("shortcuts");
const enabled = document.getElementById("single-keys");
const shortcuts = [...dialog.querySelectorAll("[data-keys]")].map(({ dataset }) => dataset);
const FIELD = "textarea, select, input:not([type=checkbox], [type=radio])";
const SEQUENCE_MS = 1500;
let last = {};

function act({ go, focus }) {
  if (go) return location.assign(go);
  if (!focus) return dialog.showModal();
  const field = document.querySelector(focus);
  if (field && !field.checkVisibility()) field.closest("[popover]")?.showPopover();
  field?.focus();
}

document.addEventListener("keydown", (event) => {
  const { key, target, timeStamp } = event;
  // Some layouts need AltGr for "/" or "?", and Windows reports that as Ctrl with Alt.
  const held = event.metaKey || event.ctrlKey !== event.altKey;
  if (held || event.isComposing || event.repeat || dialog.open) return;
  if (key === "Escape" && target.matches("#composer textarea")) {
    document.getElementById("main").focus();
  }
  if (!enabled.checked || target.matches(FIELD)) return;
  const sequence = timeStamp - last.timeStamp < SEQUENCE_MS ? `${last.key} ${key}` : key;
  const shortcut = shortcuts.find(({ keys }) => keys === sequence || keys === key);
  last = { key, timeStamp };
  if (!shortcut) return;
  event.preventDefault();
  act(shortcut);
});

document.getElementById("open-shortcuts").addEventListener("click", () => dialog.showModal());
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());

// Speech input types letters wherever the focus is, so single keys can be turned off.
enabled.checked = !localStorage.getItem("no-single-keys");
enabled.addEventListener("change", () => {
  localStorage.setItem("no-single-keys", enabled.checked ? "" : "yes");
});
