// The message box. What is typed stays until the server has accepted it, even across a reload.

const form = document.getElementById("composer");
const { text, files, client_key: key } = form.elements;
const storageKey = `typed:${location.pathname}`;
let attached = [];
let sent;

// The same key with the same message lets the server absorb a second submit.
function edited() {
  key.value = crypto.getRandomValues(new Uint32Array(4)).join("-");
  try {
    sessionStorage.setItem(storageKey, text.value);
  } catch {
    // Storage is full or blocked; the text is still in the box.
  }
}

function attach(list) {
  attached = list;
  const transfer = new DataTransfer();
  for (const file of list) transfer.items.add(file);
  files.files = transfer.files;
  document.getElementById("attached").replaceChildren(...list.map(chip));
  edited();
}

function chip(file) {
  const item = document.getElementById("attachment").content.cloneNode(true);
  const remove = item.querySelector("button");
  item.querySelector("span").textContent = file.name;
  remove.ariaLabel = `Remove ${file.name}`;
  remove.addEventListener("click", () => {
    attach(attached.filter((other) => other !== file));
    text.focus();
  });
  return item;
}

text.addEventListener("keydown", (event) => {
  // Safari ends a composition before this event, and marks the Enter that did so only by 229.
  const composing = event.isComposing || event.keyCode === 229;
  const touchKeyboard = matchMedia("(pointer: coarse)").matches;
  if (event.key !== "Enter" || event.shiftKey || composing || touchKeyboard) return;
  event.preventDefault();
  form.requestSubmit();
});

text.addEventListener("input", edited);
files.addEventListener("change", () => attach([...attached, ...files.files]));

text.addEventListener("paste", ({ clipboardData }) => {
  // Spreadsheets put a picture of the cells beside their text; the text is what is meant.
  if (clipboardData.files.length && !clipboardData.getData("text/plain")) {
    attach([...attached, ...clipboardData.files]);
  }
});

form.addEventListener("htmx:before:request", () => (sent = { text: text.value, attached }));

form.addEventListener("accepted", () => {
  // Keep whatever was typed or attached while the request was on its way.
  if (text.value.startsWith(sent.text)) text.value = text.value.slice(sent.text.length);
  attach(attached.filter((file) => !sent.attached.includes(file)));
});

// Stop and Retry vanish once pressed, and would take the focus with them.
for (const action of document.querySelectorAll("#stopper, #retrier")) {
  action.addEventListener("accepted", () => text.focus());
}

const prompt = () => (text.placeholder = document.getElementById("cursor").textContent.trim());
document.addEventListener("revised", prompt);
prompt();

text.value ||= sessionStorage.getItem(storageKey) ?? "";
edited();
