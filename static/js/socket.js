// A conversation's socket: its cursor, its state, and catching up without it.

import { ENDINGS, GONE, LOGGED_OUT, LOST, NO_CLOSE_FRAME, apply, keepOpen } from "./connection.js";
import { showTitle } from "./inbox.js";

const socket = document.getElementById("socket");
const note = document.getElementById("connection");
const PLAN_STYLES = "styles-of-plans";
const FETCH_MS = 10_000;
const cursor = () => document.getElementById("cursor").dataset;
const withCursor = (path) => `${path}?cursor=${cursor().revision}`;
let { status, revision, changed } = cursor();

// A page that came without a plan lacks their styles and script. The first card waits for them.
async function loadPlanFiles() {
  const link = Object.assign(document.createElement("link"), { id: PLAN_STYLES, rel: "stylesheet" });
  link.href = new URL("../css/plan.css", import.meta.url);
  document.head.append(link);
  const styled = new Promise((onload, onerror) => Object.assign(link, { onload, onerror }));
  await Promise.all([styled, import("./choices.js")]).catch(() => link.remove()); // to try again
}

async function draw(html) {
  if (html.includes(" data-has-plans") && !document.getElementById(PLAN_STYLES)) await loadPlanFiles();
  await apply(html, socket);
  showTitle(`${document.querySelector("#heading h1").textContent} · agentchat`);
  if (status !== cursor().status) document.dispatchEvent(new Event("status-changed"));
  if (revision !== cursor().revision) document.dispatchEvent(new Event("revised"));
  if (changed !== cursor().changed) document.dispatchEvent(new Event("files-changed"));
  ({ status, revision, changed } = cursor());
}

async function show(html) {
  await draw(html);
  if (!note.textContent) return;
  document.dispatchEvent(new Event("reconnected"));
  note.textContent = "";
}

// Requests may get through where sockets don't. And to a script, a refused handshake looks like a
// server that is down, while a refused request says why. Return that reason as a close code.
async function fetchUpdate(abandoned) {
  const signal = AbortSignal.any([abandoned, AbortSignal.timeout(FETCH_MS)]);
  try {
    const response = await fetch(withCursor(socket.dataset.update), { redirect: "manual", signal });
    if (response.type === "opaqueredirect") return LOGGED_OUT;
    if (response.status === 404) return GONE;
    if (response.status === 200) await draw(await response.text());
  } catch {
    // The server can't be reached, which the page already says.
  }
}

async function lost(code, signal) {
  note.textContent = ENDINGS[code] ?? LOST;
  if (ENDINGS[code]) socket.dispatchEvent(new Event("ended"));
  const refusal = code === NO_CLOSE_FRAME && (await fetchUpdate(signal));
  if (refusal) note.textContent = ENDINGS[refusal];
  // After a new login in another tab, a later try gets in.
  return refusal === GONE;
}

const address = () => (document.hidden ? "" : withCursor(socket.dataset.address));
const expectUpdate = keepOpen({ address, show, lost });
document.addEventListener("accepted", expectUpdate, { capture: true });
