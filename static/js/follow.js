// Keep the newest text in view, unless the reader has scrolled away from it.

const scroller = document.getElementById("scroller");
const NEAR = 24;
const linked = document.getElementById(location.hash.slice(1))?.closest("[data-card]");
linked?.scrollIntoView();
let following = !linked;
let lastTop = scroller.scrollTop;

function follow() {
  notice(); // the scroll event of a move that was just made comes only with the next frame
  if (following) scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

function notice() {
  const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
  const movedUp = scroller.scrollTop < lastTop;
  if (below <= (movedUp ? 1 : NEAR)) following = true;
  else if (movedUp) following = false;
  lastTop = scroller.scrollTop;
}

scroller.addEventListener("scroll", notice);

const observer = new ResizeObserver(follow);
observer.observe(scroller);
observer.observe(scroller.firstElementChild);

document.getElementById("composer").addEventListener("accepted", () => {
  following = true;
  follow();
});
