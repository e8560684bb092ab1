
// Settings. A form is answered by the page itself, so reloading it must not send the form again.
if (document.querySelector(".settings")) history.replaceState(null, "", "settings");

// The browser may have scrolled to the notice before the rows below it arrived.
document.querySelector(".entries .outcome")?.scrollIntoView({ block: "center" });

for (const field of every(".settings .field input")) {
  field.addEventListener("input", () => (document.getElementById("custom").checked = true));
}

// The field has several lines only so that a pasted list keeps them.
for (const field of every(".settings textarea")) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    field.form.requestSubmit();
  });
}
