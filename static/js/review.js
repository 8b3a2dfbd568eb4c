// The reviewer's page. A comment stays in its box until the server has it.

for (const form of document.querySelectorAll("form.comment")) {
  form.addEventListener("accepted", () => form.reset());
}
