// The form in which an earlier message is edited.

const thread = document.getElementById("messages");
const composer = document.getElementById("composer").elements.text;
const formOf = (element) => element.closest(".rewinding > form");

function close(form) {
  const opener = form.closest(".message").querySelector(".edit");
  form.remove();
  opener.focus();
}

thread.addEventListener("reset", ({ target }) => formOf(target) && close(target));

thread.addEventListener("keydown", ({ target, key, ctrlKey, metaKey, isComposing }) => {
  const form = formOf(target);
  if (!form || isComposing) return;
  if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  if (key === "Escape" && form.elements.text.value === form.elements.text.defaultValue) close(form);
});

function enter(place) {
  const text = place?.matches(".rewinding") && place.querySelector("textarea");
  if (!text) return;
  text.focus();
  text.setSelectionRange(text.value.length, text.value.length);
  place.scrollIntoView({ block: "nearest" });
}

thread.addEventListener("htmx:after:settle", ({ target }) => enter(target));
enter(thread.querySelector(".rewinding:has(form)")); // the form that had this module loaded

// The form goes with its message. After "Only rewind", its text waits in the composer.
thread.addEventListener("submit", ({ target, submitter }) => {
  if (!formOf(target)) return;
  const unsent = submitter?.name === "only" ? target.elements.text.value : "";
  // On the document, since the socket may have removed the form by the time of the answer.
  document.addEventListener("htmx:finally:request", function carryOn({ detail: { ctx } }) {
    if (ctx.sourceElement !== target) return;
    document.removeEventListener("htmx:finally:request", carryOn);
    if (ctx.response?.status !== 204) return;
    composer.value = [composer.value, unsent].filter(Boolean).join("\n\n");
    composer.dispatchEvent(new Event("input"));
    composer.focus();
    document.getElementById("scroller").dispatchEvent(new Event("catch-up"));
  });
});
