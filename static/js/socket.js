// The socket's cursor and its state. htmx itself applies the frames.

const socket = document.getElementById("socket");
const note = document.getElementById("connection");
const GONE = 4404;
let status = document.getElementById("cursor").dataset.status;

socket.addEventListener("htmx:ws:after:message:incoming", ({ detail: { connection } }) => {
  const cursor = document.getElementById("cursor").dataset;
  // A reconnect then asks only for what this page has not seen.
  connection.url = connection.url.replace(/cursor=\d+/, `cursor=${cursor.revision}`);
  document.title = `${document.querySelector("#heading h1").textContent} · agentchat`;
  note.textContent = "";
  if (status !== cursor.status) document.dispatchEvent(new Event("status-changed"));
  status = cursor.status;
});

socket.addEventListener("htmx:ws:close", ({ detail: { code } }) => {
  if (code === GONE) note.textContent = "This conversation has been deleted.";
  else if (!document.hidden) note.textContent = "The connection is lost. Reconnecting…";
});
