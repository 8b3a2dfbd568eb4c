// Plan, question and approval cards. They come and go, so the thread listens for them.

import "./details.js";

const thread = document.getElementById("messages");
let budget;

// A step comes after those that it depends on, so one pass settles every box.
function followTicks(card) {
  const boxes = new Map([...card.querySelectorAll("[name=step]")].map((box) => [box.value, box]));
  for (const box of boxes.values()) {
    const needs = box.dataset.after.split(" ").filter(Boolean);
    const blocked = needs.some((number) => !boxes.get(number).checked);
    if (!box.disabled) box.wanted = box.checked;
    box.disabled = blocked;
    box.checked = box.wanted && !blocked;
  }
}

function toggle(opener) {
  const form = document.getElementById(opener.getAttribute("aria-controls"));
  form.hidden = !form.hidden;
  opener.ariaExpanded = !form.hidden;
  if (form.hidden) return;
  form.querySelector("textarea, input").focus();
  form.scrollIntoView({ block: "nearest" });
}

thread.addEventListener("input", ({ target }) => {
  if (target.name === "step") followTicks(target.closest("[data-card]"));
  if (target.name === "budget") budget = target;
  const own = target.name === "custom" && target.form.querySelector(".custom [type=radio]");
  if (own) own.checked = true;
});

thread.addEventListener("click", ({ target }) => {
  const opener = target.closest("[aria-controls]");
  if (opener) toggle(opener);
});

// By the second click of a double click, another card's Allow may be under the pointer.
thread.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("[data-card] button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// The button that was pressed is about to vanish, and would take the focus with it.
thread.addEventListener("htmx:before:request", ({ target }) => {
  target.closest("[data-card]")?.focus({ preventScroll: true });
});

thread.addEventListener(
  "accepted",
  ({ target }) => {
    if (!target.matches(".refine, .ask")) return;
    target.reset();
    if (!target.hidden) toggle(thread.querySelector(`[aria-controls="${target.id}"]`));
  },
  { capture: true },
);

// A budget that was typed for one version of a plan is there for the next.
new MutationObserver(() => {
  const next = thread.querySelector("[name=budget]");
  if (!budget || next?.dataset.previous !== budget.id) return;
  next.value = budget.value;
  budget = next;
}).observe(thread, { childList: true });
