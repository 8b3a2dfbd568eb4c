// Plan, question and approval cards. They come and go, so the thread listens for them.

const thread = document.getElementById("messages");

function toggle(opener) {
  const form = document.getElementById(opener.getAttribute("aria-controls"));
  form.hidden = !form.hidden;
  opener.ariaExpanded = !form.hidden;
  if (form.hidden) return;
  form.querySelector("textarea, input").focus();
  form.scrollIntoView({ block: "nearest" });
}

thread.addEventListener("input", ({ target }) => {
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
