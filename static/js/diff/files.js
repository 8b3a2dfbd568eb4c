// The tree and its filter, going to a file, folding one, and Revert.

const main = document.getElementById("main");
const tree = document.getElementById("tree");
const filter = document.getElementById("filter");
const revert = document.getElementById("revert");
export const files = [...main.querySelectorAll(".diff-file")];
const links = new Map([...(tree?.querySelectorAll("a") ?? [])].map((a) => [a.hash.slice(1), a]));
let current;

export const currentFile = () => current;

export function neighbour(file, step) {
  const shown = files.filter(({ hidden }) => !hidden);
  return shown[shown.indexOf(file) + step];
}

export function fold(file, folded) {
  file.querySelector(".fold").ariaExpanded = !folded;
  file.querySelector(".file-body").hidden = folded;
}

export function visit(file) {
  if (file.hidden) narrow((filter.value = ""));
  tree.hidePopover();
  file.scrollIntoView();
  file.querySelector(".fold").focus({ preventScroll: true });
  mark(file);
}

export function openFilter() {
  if (!filter.checkVisibility()) tree.showPopover();
  filter.focus();
}

// The address names the file, so that the page comes back at the same place.
export function reload(file = current) {
  if (file) history.replaceState(null, "", `#${file.id}`);
  location.reload();
}

// The tree is one tab stop, which is the current file.
function mark(file) {
  if (!file || file === current) return;
  const [before, link] = [links.get(current?.id), links.get(file.id)];
  if (before) Object.assign(before, { ariaCurrent: null, tabIndex: -1 });
  Object.assign(link, { ariaCurrent: "true", tabIndex: 0 });
  current = file;
  // Not scrollIntoView, which moves where Tab starts.
  const list = link.closest(".tree-scroll");
  const top = link.parentElement.offsetTop - list.scrollTop;
  if (top < 0 || top > list.clientHeight - link.parentElement.offsetHeight) list.scrollTop += top - list.clientHeight / 2;
}

// The current file is the one with the focus while that is in view, and otherwise the top one.
function follow() {
  const view = main.getBoundingClientRect();
  const inView = (file) => {
    const { top, bottom } = file.getBoundingClientRect();
    return bottom > view.top + 40 && top < view.bottom;
  };
  const focused = document.activeElement.closest(".diff-file");
  mark(focused && inView(focused) ? focused : files.find(inView));
}

function narrow(text) {
  const wanted = text.trim().toLowerCase();
  for (const file of files) {
    file.hidden = !file.dataset.path.toLowerCase().includes(wanted);
    links.get(file.id).parentElement.hidden = file.hidden;
  }
  for (const folder of tree.querySelectorAll("details")) {
    folder.parentElement.hidden = !folder.querySelector("li:not([hidden]) > a");
    folder.open = true;
  }
  const first = files.find(({ hidden }) => !hidden);
  document.getElementById("no-match").hidden = Boolean(first);
  main.scrollTop = 0;
  mark(first);
}

function moveInTree(event) {
  const { key, target } = event;
  if (key === "Enter" && target === filter && !current.hidden) {
    visit(current);
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    const stops = [filter, ...tree.querySelectorAll("summary, a")].filter((s) => s.checkVisibility());
    stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  } else return;
  event.preventDefault();
}

main.addEventListener("click", ({ target }) => {
  const file = target.closest(".diff-file");
  if (target.closest(".fold")) {
    fold(file, !file.querySelector(".file-body").hidden);
    file.querySelector("header").scrollIntoView({ block: "nearest" });
  } else if (target.matches("[data-revert]")) {
    // The form moves here, so that a refusal shows beside this file.
    file.querySelector("header").append(revert);
    revert.hidden = false;
    revert.elements.path.value = file.dataset.path;
    revert.requestSubmit();
  }
});

revert.addEventListener("accepted", () => {
  const file = revert.closest(".diff-file");
  reload(neighbour(file, 1) ?? neighbour(file, -1));
});

if (tree) {
  filter.addEventListener("input", () => narrow(filter.value));
  tree.addEventListener("keydown", moveInTree);
  tree.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    history.replaceState(null, "", link.hash);
    visit(document.getElementById(link.hash.slice(1)));
  });
  main.addEventListener("scroll", follow, { passive: true });
  main.addEventListener("focusin", ({ target }) => mark(target.closest(".diff-file")));
  const named = files.find(({ id }) => location.hash === `#${id}`);
  if (named) visit(named);
  else mark(files[0]);
}
