// htmx requests: the CSRF token, the focus, and refusals shown beside their cause.

const UNREACHABLE = "The server can’t be reached. Try again in a moment.";
const BACK = "That didn’t get through, but the server is back. Try again.";

function showProblem(source, text) {
  for (let around = source; around; around = around.parentElement) {
    const problem = around.querySelector("[data-problem]");
    if (!problem) continue;
    problem.textContent = text;
    if (text && source.matches("form, button")) reveal(problem);
    return;
  }
}

// Enter in a long form's first field sends it, while its foot is below the fold.
function reveal(element) {
  element?.scrollIntoView({ block: "nearest" });
}

function oversized(form) {
  const input = form.querySelector("[data-max-mb]");
  const limit = input?.dataset.maxMb;
  const file = [...(input?.files ?? [])].find(({ size }) => size > limit * 2 ** 20);
  return file ? `${file.name} is over the upload limit of ${limit} MB.` : "";
}

document.addEventListener("htmx:config:request", (event) => {
  const { request, sourceElement } = event.detail.ctx;
  // From the cookie, not the page: logging in again in another tab changes the token.
  request.headers["X-CSRFToken"] = document.cookie.match(/\bcsrftoken=(\w+)/)?.[1] ?? "";
  const problem = oversized(sourceElement);
  showProblem(sourceElement, problem);
  if (problem) event.preventDefault();
  else requestAnimationFrame(() => reveal(sourceElement.querySelector(".while-busy")));
});

document.addEventListener("htmx:after:request", (event) => {
  const { response, text, sourceElement } = event.detail.ctx;
  if (response.status < 400) {
    sourceElement.dispatchEvent(new Event("accepted"));
    return;
  }
  event.preventDefault(); // so the text is never parsed as HTML, and the form stays as it is
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  const fallback = `That didn’t work (error ${response.status}). Try again, or reload the page.`;
  showProblem(sourceElement, explained ? text : fallback);
});

// An answer often replaces the control that asked for it. The keyboard goes on from there.
document.addEventListener("htmx:after:settle", ({ target, detail: { task } }) => {
  if (!task.sourceElement.isConnected && document.activeElement === document.body) target.focus();
});

document.addEventListener("htmx:error", (event) => {
  const source = event.detail.ctx?.sourceElement;
  if (source) showProblem(source, UNREACHABLE);
});

document.addEventListener("reconnected", () => {
  for (const problem of document.querySelectorAll("[data-problem]")) {
    if (problem.textContent === UNREACHABLE) problem.textContent = BACK;
  }
});
