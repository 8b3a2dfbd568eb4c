// The bars and clocks of plans, which move while the server has nothing to say.

const TICK_MS = 250;
const SHORTEST_SCALE_MS = 5000;
const THINNEST_BAR = 0.01;
const UNDRAWN = ".timeline[data-running], .timeline:has([data-start]:not([x]))";
let skew;

const now = () => Date.now() + skew;
const percent = (share) => `${(share * 100).toFixed(2)}%`;

function clock(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

// The scale doubles now and then. One that ended at the present would make the bars stand still.
function roomFor(ms) {
  const doublings = Math.ceil(Math.log2((ms * 1.1) / SHORTEST_SCALE_MS));
  return SHORTEST_SCALE_MS * 2 ** Math.max(0, doublings);
}

function draw(timeline) {
  const bars = [...timeline.querySelectorAll("[data-start]")].map((rect) => {
    const { start, end } = rect.dataset;
    return { rect, start: Date.parse(start), end: end ? Date.parse(end) : now() };
  });
  if (!bars.length) return;
  const running = "running" in timeline.dataset;
  const origin = Math.min(...bars.map(({ start }) => start));
  const taken = Math.max(1, Math.max(running ? now() : 0, ...bars.map(({ end }) => end)) - origin);
  const scale = running ? roomFor(taken) : taken;
  for (const { rect, start, end } of bars) {
    rect.setAttribute("x", percent(Math.min((start - origin) / scale, 1 - THINNEST_BAR)));
    rect.setAttribute("width", percent(Math.max((end - start) / scale, THINNEST_BAR)));
  }
  const edge = percent(taken / scale);
  for (const line of timeline.querySelectorAll("line")) {
    line.setAttribute("x1", edge);
    line.setAttribute("x2", edge);
  }
  const label = timeline.querySelector("text");
  label.setAttribute("x", edge);
  const total = taken < 60_000 ? `${(taken / 1000).toFixed(1)} s` : clock(taken);
  label.textContent = running ? "Now" : total;
}

function tick(timelines = ".timeline[data-running]") {
  document.querySelectorAll(timelines).forEach(draw);
  for (const since of document.querySelectorAll("[data-since]")) {
    since.textContent = clock(now() - Date.parse(since.dataset.since));
  }
}

function revised() {
  // The times are the server's, and this machine's clock may differ.
  skew = Date.parse(document.getElementById("cursor").dataset.now) - Date.now();
  tick(UNDRAWN);
}

document.addEventListener("revised", revised);
document.addEventListener("prepended", () => tick(UNDRAWN));
setInterval(tick, TICK_MS);
revised();
