// Files: links that open one, the line that they name, and an edit that is not yet saved.

const view = document.getElementById("files-view");
const editor = () => view.querySelector("#file-editor textarea");
const isUnsaved = () => editor() && editor().value !== editor().defaultValue;
const showMark = () => view.querySelector("mark[data-line]")?.scrollIntoView({ block: "center" });

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-file]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const panel = view.closest("[popover]");
  if (panel && !panel.checkVisibility()) panel.showPopover();
  document.getElementById("files-tab")?.click();
  htmx.ajax("GET", link.getAttribute("href"), { source: view, target: view, swap: "innerHTML show:top" });
});

view.addEventListener("htmx:config:request", (event) => {
  if (event.target.id === "file-editor" || !isUnsaved()) return;
  if (!confirm("Discard your edit? It has not been saved.")) event.preventDefault();
});

view.addEventListener("htmx:after:settle", ({ detail: { task } }) => {
  if (!task.sourceElement.matches("span[hx-trigger=refresh]")) setTimeout(showMark);
});

view.addEventListener("keydown", (event) => {
  if (!editor() || event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  editor().form.requestSubmit();
});

addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
showMark();
