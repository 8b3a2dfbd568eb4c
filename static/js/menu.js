// The conversation's menu.

const menu = document.getElementById("menu");

menu.addEventListener("beforetoggle", ({ newState }) => {
  if (newState !== "open") return;
  document.getElementById("title").value = document.querySelector("#heading h1").textContent;
});

document.getElementById("rename").addEventListener("accepted", () => menu.hidePopover());
