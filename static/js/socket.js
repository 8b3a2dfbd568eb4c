// The socket's cursor and its state. htmx itself applies the frames.

import { showTitle } from "./inbox.js";

const socket = document.getElementById("socket");
const note = document.getElementById("connection");
const LOGGED_OUT = "This page’s login has ended. Reload it to go on.";
const GONE = "This conversation has been deleted.";
const CLOSE_CODES = { 4401: LOGGED_OUT, 4404: GONE };
const NO_CLOSE_FRAME = 1006;
let ending;
let { status, revision, changed } = document.getElementById("cursor").dataset;

socket.addEventListener("htmx:ws:after:message:incoming", ({ detail: { connection } }) => {
  const cursor = document.getElementById("cursor").dataset;
  // A reconnect then asks only for what this page has not seen.
  connection.url = connection.url.replace(/cursor=\d+/, `cursor=${cursor.revision}`);
  showTitle(`${document.querySelector("#heading h1").textContent} · agentchat`);
  if (note.textContent) document.dispatchEvent(new Event("reconnected"));
  note.textContent = ending = "";
  if (status !== cursor.status) document.dispatchEvent(new Event("status-changed"));
  if (revision !== cursor.revision) document.dispatchEvent(new Event("revised"));
  if (changed !== cursor.changed) document.dispatchEvent(new Event("files-changed"));
  ({ status, revision, changed } = cursor);
});

socket.addEventListener("htmx:ws:close", async ({ detail: { code } }) => {
  ending = CLOSE_CODES[code] ?? ending;
  if (ending) note.textContent = ending;
  else if (!document.hidden) note.textContent = "The connection is lost. Reconnecting…";
  if (!ending && code === NO_CLOSE_FRAME && (ending = await refusal())) note.textContent = ending;
});

// To a script, a refused handshake looks like a server that is down. The page's address tells.
async function refusal() {
  const response = await fetch(location.href, { redirect: "manual" }).catch(() => null);
  if (response?.type === "opaqueredirect") return LOGGED_OUT;
  return response?.status === 404 ? GONE : "";
}
