// Comforts only: every page works without them.
const every = (selector) => [...document.querySelectorAll(selector)];

const localTime = new Intl.DateTimeFormat([], { day: "numeric", month: "short", hour: "numeric", minute: "2-digit" });
for (const time of every("time")) time.textContent = localTime.format(new Date(time.dateTime));

const all = document.getElementById("all");
if (all) {
  const boxes = every("[type=checkbox][name=ids]");
  const update = (event) => {
    if (event.target === all) for (const box of boxes) box.checked = all.checked;
    const number = boxes.filter((box) => box.checked).length;
    all.checked = number === boxes.length;
    all.indeterminate = number > 0 && !all.checked;
    document.getElementById("selected").textContent = number ? `${number} selected` : "Select all";
    for (const button of every(".bulk")) button.disabled = !number;
  };
  addEventListener("change", update);
  addEventListener("pageshow", update);
}

for (const field of every(".field input")) {
  field.addEventListener("input", () => (document.getElementById("custom").checked = true));
}

// A second click while the first is under way would only be told that the message has gone.
addEventListener("submit", () => document.body.classList.add("busy"));
addEventListener("pageshow", () => document.body.classList.remove("busy"));
