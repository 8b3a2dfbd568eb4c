// The selectors in the top bar. Whatever happens, each ends up showing what the server holds.

const SHOWN_MS = { saved: 1500, failed: 8000 };
const held = () => document.getElementById("cursor").dataset;

function keepInStep(name) {
  const form = document.getElementById(name);
  const field = form.elements[name];
  const note = form.querySelector("[role=status]");
  let request, timer;

  function show(state, text = "") {
    clearTimeout(timer);
    form.dataset.state = state;
    note.textContent = text;
    if (!state) form.querySelector("[data-problem]").textContent = "";
    if (state in SHOWN_MS) timer = setTimeout(show, SHOWN_MS[state], "");
  }

  form.addEventListener("htmx:before:request", () => {
    request = { value: field.value, revision: held().revision };
    show("saving");
  });

  form.addEventListener("accepted", () => (request.accepted = true));

  form.addEventListener("htmx:finally:request", () => {
    const { value, revision, accepted } = request;
    request = undefined;
    // With no word from the socket since, the answer is the latest that is known.
    if (accepted && revision === held().revision) held()[name] = value;
    if (accepted && field.value !== value) {
      // It was changed again meanwhile, and htmx dropped that change.
      const wanted = field.value;
      return void setTimeout(() => choose(form, wanted));
    }
    field.value = held()[name];
    if (accepted) show("saved", `The ${name} is now ${value}.`);
    else show("failed");
  });

  document.addEventListener("revised", () => request || (field.value = held()[name]));
}

function choose(form, value) {
  form.elements[form.id].value = value;
  form.dispatchEvent(new Event("change"));
}

["role", "autonomy", "model", "effort"].forEach(keepInStep);

document.addEventListener("keydown", (event) => {
  if (event.key !== "." || !event.ctrlKey || event.altKey || event.repeat) return;
  event.preventDefault();
  const form = document.getElementById("role");
  choose(form, form.querySelector("input:not(:checked)").value);
});
