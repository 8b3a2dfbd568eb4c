// Fetches the lines that come into view, and the unchanged ones that are asked for.

const page = document.getElementById("diff-page");
const main = document.getElementById("main");
const AT_ONCE = 4;
const near = new Set();
const loading = new Map();

// Parts that were only scrolled past have left `near` before their turn comes.
const observer = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) near[isIntersecting ? "add" : "delete"](target);
    loadNear();
  },
  { root: main, rootMargin: "600px 0px" },
);

function loadNear() {
  for (const part of near) if (loading.size < AT_ONCE) load(part);
}

function watch(within) {
  for (const part of within.querySelectorAll(".part")) {
    part.style.setProperty("--rows", part.dataset.rows);
    observer.observe(part);
  }
}

// Replaces a part or a gap with its lines. Resolves to whether that worked.
export function load(part) {
  near.delete(part);
  observer.unobserve(part);
  if (!loading.has(part)) {
    const done = replace(part).finally(() => {
      loading.delete(part);
      loadNear();
    });
    loading.set(part, done);
  }
  return loading.get(part);
}

async function replace(part) {
  const file = part.closest(".diff-file");
  // By blob, so that the lines fit the page whatever has happened to the file since.
  const { path, old, new: current } = file.dataset;
  const query = new URLSearchParams({ path, old, new: current });
  const { query: rows = "", show } = part.dataset;
  let response, text;
  try {
    const url = `${page.dataset.lines}?${query}&${rows}${show ? `&show=${show}` : ""}`;
    response = await fetch(url, { headers: { "HX-Request": "true" } });
    text = await response.text();
  } catch {
    return fail(part, "The server can’t be reached.");
  }
  if (!response.ok) {
    const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
    return fail(part, explained ? text : `That didn’t work (error ${response.status}).`, response.status);
  }
  const lines = document.createElement("div");
  lines.innerHTML = text;
  watch(lines);
  const hadFocus = part.contains(document.activeElement);
  part.replaceWith(lines);
  lines.dispatchEvent(new CustomEvent("lines", { bubbles: true, detail: { file } }));
  if (hadFocus) focusLine(lines.querySelector(".ln.new, .gap button"));
  return true;
}

// Lines are no tab stops. One can have the focus only once a key or a click has led to it.
export function focusLine(line, block = "nearest") {
  if (!line) return;
  if (line.matches(".ln")) line.tabIndex = -1;
  line.focus({ preventScroll: true });
  line.scrollIntoView({ block });
}

function fail(part, text, status) {
  const failure = document.getElementById("failure").content.cloneNode(true);
  failure.querySelector("span").textContent = text;
  if (status === 413) failure.querySelector("button").remove();
  part.className = "failed";
  part.replaceChildren(failure);
  return false;
}

main.addEventListener("click", ({ target }) => {
  if (!target.matches("button[data-show], [data-retry]")) return;
  const part = target.closest(".gap, .failed");
  if (target.dataset.show) part.dataset.show = target.dataset.show;
  load(part);
});

// A file that is out of view is not laid out, so it needs the height of its part too.
for (const part of main.querySelectorAll(".part")) {
  part.closest(".diff-file").style.setProperty("--rows", part.dataset.rows);
}
watch(main);

// The first lines need not wait for the page to be laid out.
const first = (document.getElementById(location.hash.slice(1)) ?? main).querySelector(".part");
if (first) load(first);
