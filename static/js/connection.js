// A socket that is kept open. One can die without closing, as when a laptop sleeps or a proxy forgets
// it, so after a silence the page pings the server. apps/web/socket/user.py is the other end.

export const LOGGED_OUT = 4401;
export const GONE = 4404;
export const NO_CLOSE_FRAME = 1006;
export const LOST = "The connection is lost. Reconnecting…";
export const ENDINGS = {
  [LOGGED_OUT]: "This page’s login has ended. Reload it to go on.",
  [GONE]: "This conversation has been deleted.",
};
const PONG = "pong";
const [MORE, LAST] = "+=";
const SILENCE_MS = { shown: 15_000, hidden: 60_000 };
// Any message is an answer. Someone who has just acted, or come back, is kept waiting less.
const ANSWER_MS = { usual: 10_000, urgent: 4000 };
const RETRY_MS = { first: 500, shown: 5000, hidden: 30_000 };

const visibility = () => (document.hidden ? "hidden" : "shown");

// `address()` is asked at each connect, and is empty while no socket is wanted. `show(html)` gets each
// update in turn. `lost(code, signal)` is awaited before the next connect, and may return true to end.
export function keepOpen({ address, show, lost = () => {} }) {
  let socket, timer, deadline, hasEnded;
  let attempt = new AbortController();
  let shown = Promise.resolve();
  let delay = RETRY_MS.first;

  function after(ms, action) {
    clearTimeout(timer);
    deadline = Infinity;
    timer = setTimeout(action, ms);
  }

  function expectAnswer(ms) {
    if (Date.now() + ms >= deadline) return;
    after(ms, () => recover(NO_CLOSE_FRAME));
    deadline = Date.now() + ms;
  }

  function ping(ms) {
    socket.send("ping");
    expectAnswer(ms);
  }

  // Closing a dead socket can take a minute, so nothing waits for that.
  function abandon() {
    clearTimeout(timer);
    deadline = Infinity;
    attempt.abort();
    attempt = new AbortController();
    socket?.close();
    socket = null;
    return attempt.signal;
  }

  async function connect() {
    const signal = abandon();
    await shown; // the address has the cursor, which the last update moves
    if (signal.aborted || hasEnded || !address()) return;
    socket = new WebSocket(location.origin.replace("http", "ws") + address());
    let parts = [];

    function receive({ data }) {
      after(SILENCE_MS[visibility()], () => ping(ANSWER_MS.usual));
      if (data === PONG) return;
      parts.push([MORE, LAST].includes(data[0]) ? data.slice(1) : data);
      if (data[0] === MORE) return;
      const html = parts.join("");
      parts = [];
      delay = RETRY_MS.first;
      shown = shown.then(() => show(html)).catch(reportError);
    }

    socket.addEventListener("open", () => ping(ANSWER_MS.usual), { signal });
    socket.addEventListener("message", receive, { signal });
    socket.addEventListener("close", ({ code }) => recover(code), { signal });
    expectAnswer(ANSWER_MS.usual);
  }

  async function recover(code) {
    const signal = abandon();
    hasEnded = code === LOGGED_OUT || code === GONE;
    shown = shown.then(async () => (hasEnded = (await lost(code, signal)) || hasEnded));
    await (shown = shown.catch(reportError));
    if (signal.aborted) return;
    // Tabs that lost the server together should not all come back together.
    after(delay * (0.7 + 0.6 * Math.random()), connect);
    delay = Math.min(delay * 2, RETRY_MS[visibility()]);
  }

  function check() {
    if (!socket || !address()) connect();
    else if (socket.readyState === WebSocket.OPEN) ping(ANSWER_MS.urgent);
  }

  document.addEventListener("visibilitychange", check);
  document.addEventListener("resume", check);
  for (const type of ["online", "focus"]) addEventListener(type, check);
  addEventListener("pagehide", abandon);
  connect();

  // For when an update is due. A socket that is already being replaced is left to that.
  return () => socket?.readyState === WebSocket.OPEN && ping(ANSWER_MS.urgent);
}

// An update is a list of <hx-partial> elements, each of which names its target.
export const apply = (html, source) =>
  htmx.swap({ text: html, sourceElement: source, target: source, swap: "none" });
