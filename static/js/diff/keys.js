// Moving through files and lines by keyboard.

import { commentOn, openReview } from "./comments.js";
import { currentFile, neighbour, openFilter, visit } from "./files.js";
import { focusLine, load } from "./lines.js";

const main = document.getElementById("main");
const FIELD = "textarea, select, input:not([type=radio])";
const STOPS = ".fold, .ln, .gap button, .part";

// Side by side, an unchanged line is drawn twice, and only its new side is a stop.
const isStop = (element) => !element.matches(".old.same") && element.checkVisibility();
const stopsOf = (file) => [...file.querySelectorAll(STOPS)];

function stopAfter(from, step) {
  let file = from.closest(".diff-file");
  for (; file; file = neighbour(file, step)) {
    const stops = step > 0 ? stopsOf(file) : stopsOf(file).reverse();
    const next = stops.slice(stops.indexOf(from) + 1).find(isStop);
    if (next) return next;
  }
}

function inView(element) {
  const [{ top, bottom }, view] = [element, main].map((each) => each.getBoundingClientRect());
  return bottom > view.top && top < view.bottom;
}

// After scrolling away from the focus, go on from what is in view.
async function move(step) {
  const from = document.activeElement.closest(STOPS);
  const start = () => stopsOf(currentFile()).find((stop) => !stop.matches(".fold") && isStop(stop) && inView(stop));
  const next = from && inView(from) ? stopAfter(from, step) : (start() ?? stopsOf(currentFile())[0]);
  if (!next?.matches(".part")) focusLine(next);
  else if (await load(next)) move(step);
}

function turn(step) {
  const file = neighbour(currentFile(), step);
  if (file) visit(file);
}

function comment({ target, shiftKey }) {
  if (target.matches(".ln")) commentOn(target, shiftKey);
}

const LETTERS = {
  n: () => turn(1),
  p: () => turn(-1),
  j: () => move(1),
  k: () => move(-1),
  c: comment,
  C: comment,
  f: openFilter,
  s: openReview,
};

function actionFor({ key, target }) {
  if (target.matches(STOPS) && key === "ArrowDown") return LETTERS.j;
  if (target.matches(STOPS) && key === "ArrowUp") return LETTERS.k;
  if (target.matches(".ln") && key === "Enter") return comment;
  // The list of shortcuts on other pages can turn single keys off.
  return LETTERS[key] && !localStorage.getItem("no-single-keys") ? LETTERS[key] : null;
}

document.addEventListener("keydown", (event) => {
  const { target, ctrlKey, metaKey, altKey } = event;
  if (ctrlKey || metaKey || altKey || !currentFile() || target.matches(FIELD) || target.closest("dialog")) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action(event);
});

// A click puts the keyboard on that line, and keeps a selection to its side.
main.addEventListener("pointerdown", ({ target }) => {
  const line = target.closest(".ln");
  if (!line) return;
  line.tabIndex = -1;
  main.dataset.selecting = line.matches(".old") ? "old" : "new";
});
