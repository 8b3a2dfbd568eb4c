// Comments on lines. Each keystroke is kept in the browser until the server has the message.

import { draftKey, load, save } from "../drafts.js";
import { files, fold, visit } from "./files.js";
import { focusLine, load as loadLines } from "./lines.js";

const page = document.getElementById("diff-page");
const main = document.getElementById("main");
const review = document.getElementById("review");
const gathered = document.getElementById("gathered");
const note = document.getElementById("note");
const form = document.getElementById("send");
const key = draftKey(`${page.dataset.user}:diff`, page.dataset.conversation);
const QUOTE_CHARACTERS = 200;
let draft = load(key) ?? { comments: [], note: "" };
let latest; // the comment that Shift extends
let sent;

const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
const written = () => draft.comments.filter(({ text }) => text.trim());
const find = (box) => draft.comments.find(({ id }) => id === box.dataset.id);
const boxesOf = ({ id }) => document.querySelectorAll(`.remark[data-id="${id}"]`);
const fileOf = ({ path }) => files.find(({ dataset }) => dataset.path === path);
const isCurrent = (comment, file = fileOf(comment)) => file?.dataset[comment.side] === comment.blob;

function lineOf({ side, last }, file) {
  return file.querySelector(`.${side} > [data-line="${last}"]`)?.parentElement;
}

// The part or gap that has the comment's line. A file's first part has them all.
function holderOf({ side, last }, file) {
  return [...file.querySelectorAll(".part, .gap")].find(({ dataset }) => {
    const [start, stop] = dataset[side]?.split(" ").map(Number) ?? [0, Infinity];
    return start <= last && last < stop;
  });
}

function open(holder) {
  if (holder.matches(".gap")) holder.dataset.show = "all";
  return loadLines(holder);
}

// The id changes with the draft, so sending the same one twice makes one message.
function store() {
  draft.id = newId();
  save(key, { ...draft, comments: written() });
  count();
}

function count() {
  document.getElementById("comment-count").textContent = written().length;
  document.getElementById("no-comments").hidden = written().length > 0;
}

function draw(comment) {
  const box = document.getElementById("comment").content.firstElementChild.cloneNode(true);
  const { path, side, first, last } = comment;
  const lines = first === last ? `line ${last}` : `lines ${first}–${last}`;
  const place = side === "old" ? `old ${lines}` : lines;
  box.dataset.id = comment.id;
  box.querySelector("button.place").textContent = `${path}, ${place}`;
  box.querySelector("button.place").disabled = !fileOf(comment);
  box.querySelector("small.place").textContent = `Your comment on ${place}`;
  box.querySelector(".badge").hidden = isCurrent(comment);
  box.querySelector("code").textContent = comment.quote;
  Object.assign(box.querySelector("textarea"), { value: comment.text, ariaLabel: `Comment on ${path}, ${place}` });
  return box;
}

function show(file) {
  for (const comment of draft.comments) {
    if (comment.path !== file.dataset.path || !isCurrent(comment, file)) continue;
    const line = lineOf(comment, file);
    if (line && !line.querySelector(`[data-id="${comment.id}"]`)) line.append(draw(comment));
    const holder = !line && holderOf(comment, file);
    if (holder && holder.matches(".gap")) open(holder);
  }
}

function gather() {
  const inOrder = written().sort((a, b) => a.path.localeCompare(b.path) || a.first - b.first);
  gathered.replaceChildren(...inOrder.map(draw));
  note.value = draft.note;
  count();
}

function remove(comment) {
  draft.comments = draft.comments.filter((other) => other !== comment);
  for (const box of boxesOf(comment)) box.remove();
  store();
}

// Opens the line's comment. With `extend`, the latest comment grows to reach this line.
export function commentOn(line, extend) {
  const file = line.closest(".diff-file");
  const side = line.matches(".old") ? "old" : "new";
  const place = { path: file.dataset.path, side, blob: file.dataset[side] };
  const isHere = (other) => Object.keys(place).every((name) => other[name] === place[name]);
  const number = Number(line.firstElementChild.dataset.line);
  const quote = line.querySelector("code").textContent.trim().slice(0, QUOTE_CHARACTERS);
  let comment = draft.comments.find((other) => isHere(other) && other.last === number);
  if (extend && latest && isHere(latest)) {
    remove((comment = latest));
    if (number < comment.first) Object.assign(comment, { first: number, quote });
    else comment.last = number;
    draft.comments.push(comment);
  } else if (!comment) {
    comment = { id: newId(), ...place, first: number, last: number, quote, text: "" };
    draft.comments.push(comment);
  }
  latest = comment;
  for (const other of draft.comments) if (other !== comment && !other.text.trim()) remove(other);
  store();
  show(file);
  file.querySelector(`[data-id="${comment.id}"] textarea`).focus();
}

function leave(box, discard) {
  const [comment, line] = [find(box), box.closest(".ln")];
  if (line) focusLine(line);
  else note.focus();
  if (!discard && comment.text.trim()) return;
  remove(comment);
  if (discard) latest = null;
}

async function goTo(comment) {
  const file = fileOf(comment);
  review.close();
  fold(file, false);
  visit(file);
  if (!isCurrent(comment)) return;
  for (let holder; (holder = holderOf(comment, file)); ) if (!(await open(holder))) return;
  focusLine(lineOf(comment, file), "center");
}

document.addEventListener("click", ({ target, shiftKey }) => {
  const box = target.closest(".remark");
  if (target.matches(".gutter")) commentOn(target.parentElement, shiftKey);
  else if (target.matches("[data-remove], [data-done]")) leave(box, target.matches("[data-remove]"));
  else if (target.matches("[data-visit]")) goTo(find(box));
});

document.addEventListener("input", ({ target }) => {
  const box = target.closest(".remark");
  if (target === note) draft.note = note.value;
  else if (!box) return;
  else {
    find(box).text = target.value;
    for (const other of boxesOf(find(box))) if (other !== box) other.querySelector("textarea").value = target.value;
  }
  store();
});

main.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, isComposing } = event;
  const box = target.closest(".remark");
  if (!box || isComposing || !(key === "Escape" || (key === "Enter" && (ctrlKey || metaKey)))) return;
  event.preventDefault();
  leave(box);
});

main.addEventListener("lines", ({ detail }) => show(detail.file));

export function openReview() {
  gather();
  review.showModal();
}

document.getElementById("open-review").addEventListener("click", openReview);

// Before htmx reads the form.
document.addEventListener(
  "submit",
  ({ target }) => {
    if (target !== form) return;
    sent = structuredClone(draft);
    form.elements.comments.value = JSON.stringify(written());
    form.elements.client_key.value = draft.id ?? "";
  },
  { capture: true },
);

// What was typed while the message was on its way stays for the next one.
form.addEventListener("accepted", () => {
  const wasSent = ({ id, text }) => sent.comments.some((other) => other.id === id && other.text === text);
  draft.comments = draft.comments.filter((comment) => !wasSent(comment));
  if (draft.note === sent.note) draft.note = "";
  store();
  location.assign(page.dataset.back);
});

// Another tab has changed the comments.
addEventListener("storage", (event) => {
  const stored = event.key === key && load(key);
  if (!stored) return;
  [draft, latest] = [stored, null];
  for (const box of main.querySelectorAll(".remark")) box.remove();
  files.forEach(show);
  gather();
});

gather();
