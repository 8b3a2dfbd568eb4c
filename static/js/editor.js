// The editor of a plan or a template. The server draws it; this guards it, and follows a save.

let awaited;

document.addEventListener("input", ({ target }) => {
  target.closest(".editor")?.toggleAttribute("data-changed", true);
});

// A saved template's page is loaded again, which loses nothing.
document.addEventListener("htmx:after:request", ({ target, detail: { ctx } }) => {
  if (!ctx.response.headers.has("HX-Redirect")) return;
  target.closest(".editor")?.removeAttribute("data-changed");
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector(".editor[data-changed]")) event.preventDefault();
});

// The new version's card comes through the socket, before or after the answer to Save.
function showNewVersion() {
  const card = awaited && document.getElementById(awaited);
  if (!card) return;
  awaited = null;
  requestAnimationFrame(() => {
    card.focus({ preventScroll: true });
    card.scrollIntoView();
  });
}

document.addEventListener("edited", ({ detail }) => {
  awaited = detail.card;
  showNewVersion();
});

document.addEventListener("htmx:after:settle", ({ target }) => {
  const conflict = target.matches(".editing") && target.querySelector(".notice.major");
  if (conflict) conflict.scrollIntoView({ block: "center" });
  showNewVersion();
});
