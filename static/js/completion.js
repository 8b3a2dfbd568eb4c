// In the message box, `@` offers the workspace's paths, and `/` at the start offers templates.

const box = document.getElementById("composer").elements.text;
const list = document.getElementById("offers");
const note = document.getElementById("offers-note");
const templateForm = document.getElementById("template-user");
// Both are matched against the text before the caret. Input methods for Japanese and Chinese type
// the wide forms. An @ after a Latin letter is part of an e-mail address or of a path.
const PATH = /(?<![\p{sc=Latin}\d._+\/@-])[@＠](?!\s)(?:"([^"\n]{0,300})|((?:[^"\n@＠]|(?<=[\w\/@])@){0,300}))$/u;
const TEMPLATE = /^[\/／](?!\s)(.{0,200})$/u;
const KINDS = [
  { name: "Files", url: list.dataset.paths, pattern: PATH, take: insertPath },
  { name: "Templates", url: list.dataset.templates, pattern: TEMPLATE, take: useTemplate },
];
// What is being completed, as { kind, start, end, query, visit }.
let token = null;
// A token that Esc dismissed, or for which nothing was found. Typing on doesn't bring it back.
let spent = null;
let request = null;
let loading = null;
let usedText = "";

function tokenAtCaret() {
  const end = box.selectionStart;
  if (end !== box.selectionEnd || document.activeElement !== box) return null;
  for (const kind of KINDS) {
    const found = kind.pattern.exec(box.value.slice(0, end));
    if (found) return { kind, start: found.index, end, query: found[1] ?? found[2] };
  }
  return null;
}

const continues = (now, before) => now.kind === before?.kind && now.start === before.start;
const active = () => list.querySelector("[aria-selected=true]");

function update() {
  const now = tokenAtCaret();
  if (!now || !continues(now, spent) || !now.query.startsWith(spent.query)) spent = null;
  if (!now || spent) return close();
  if (continues(now, token) && now.end === token.end && now.query === token.query) return;
  token = { ...now, visit: continues(now, token) ? token.visit : String(Math.random()) };
  loading = load(token);
}

async function load(wanted) {
  request?.abort();
  const { signal } = (request = new AbortController());
  const query = new URLSearchParams({ q: wanted.query, visit: wanted.visit });
  const html = await fetch(`${wanted.kind.url}?${query}`, { signal, redirect: "manual" })
    .then((response) => (response.ok ? response.text() : ""))
    .catch(() => "");
  if (signal.aborted) return;
  show(html);
  if (list.hidden) spent = wanted;
}

function show(html) {
  list.innerHTML = html;
  const count = list.children.length;
  list.hidden = !count;
  list.ariaLabel = token?.kind.name ?? null;
  note.textContent = count ? `${token.kind.name}: ${count} offered` : "";
  activate(list.firstElementChild);
}

function close() {
  request?.abort();
  token = null;
  if (!list.hidden) show("");
}

function dismiss() {
  spent = token;
  close();
}

function activate(option) {
  active()?.setAttribute("aria-selected", "false");
  if (!option) return box.removeAttribute("aria-activedescendant");
  option.ariaSelected = "true";
  box.setAttribute("aria-activedescendant", option.id);
  option.scrollIntoView({ block: "nearest" });
}

function take(option) {
  if (!token || !option) return;
  const taken = token;
  close();
  taken.kind.take(option.dataset.value, taken);
}

// The list may still be that of an earlier keystroke.
async function takeOnceLoaded(wanted) {
  await loading;
  if (token === wanted) take(active());
}

function replace(start, end, text) {
  box.setRangeText(text, start, end, "end");
  box.dispatchEvent(new Event("input"));
}

// A folder is left open, so that its files are offered next.
function insertPath(path, { kind, start, end }) {
  const isFolder = path.endsWith("/");
  const isPlain = /^[^\s"]+$/.test(path);
  const written = isPlain ? path : JSON.stringify(path).slice(0, isFolder ? -1 : undefined);
  // The rest of the word under the caret goes too, and so does a space that is there already.
  const rest = /^(?:[\w.\/-]*"?) ?/.exec(box.value.slice(end))[0];
  if (!isFolder) spent = { kind, start, query: `${path} ` };
  replace(start, end + (isFolder ? rest.trimEnd() : rest).length, `@${written}${isFolder ? "" : " "}`);
}

// What was typed stays until the server has accepted the template.
function useTemplate(id, { end }) {
  usedText = box.value.slice(0, end);
  templateForm.elements.template.value = id;
  templateForm.requestSubmit();
}

templateForm.addEventListener("accepted", () => {
  if (box.value.startsWith(usedText)) replace(0, usedText.length, "");
});

// This comes before the composer's own Enter and the page's own Esc, and keeps them from acting.
box.form.addEventListener("keydown", onKey, { capture: true });

function onKey(event) {
  const isComposing = event.isComposing || event.keyCode === 229;
  const isHeld = event.shiftKey || event.ctrlKey || event.altKey || event.metaKey;
  if (list.hidden || event.target !== box || isComposing || isHeld) return;
  if (event.key === "ArrowDown") activate(active().nextElementSibling ?? list.firstElementChild);
  else if (event.key === "ArrowUp") activate(active().previousElementSibling ?? list.lastElementChild);
  else if (event.key === "Enter" || event.key === "Tab") takeOnceLoaded(token);
  else if (event.key === "Escape") dismiss();
  else return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["input", "blur", "click"]) box.addEventListener(type, update);
box.addEventListener("keyup", ({ key }) => /^(Arrow|Home|End)/.test(key) && update());
box.form.addEventListener("submit", () => {
  spent = null;
  close();
});
// The focus, and with it a phone's keyboard, stays in the box.
list.addEventListener("mousedown", (event) => event.preventDefault());
list.addEventListener("click", ({ target }) => take(target.closest("[role=option]")));
update(); // for the character that had this module loaded
