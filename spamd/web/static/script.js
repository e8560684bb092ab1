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

for (const form of every(".campaign")) {
  const buttons = [...form.querySelectorAll(".heading button")];
  const words = buttons.map((button) => button.textContent);
  const update = () => {
    const out = new FormData(form).getAll("out").length;
    const rest = form.dataset.size - out;
    form.querySelector(".left-out").textContent = out ? `${out} left out` : "";
    buttons.forEach((button, place) => {
      button.textContent = out ? [`Release ${rest}`, `${rest} ${rest === 1 ? "is" : "are"} spam`][place] : words[place];
      button.disabled = !rest;
    });
  };
  form.addEventListener("change", update);
  addEventListener("pageshow", update);
}

// A form is sent once, however often its button is clicked or Enter is pressed meanwhile.
const pageName = location.pathname.split("/").pop(); // the rest holds the secret
const rows = every("main > form > .rows > li, main > .rows > li, .campaign");
addEventListener("submit", (event) => {
  if (event.submitter?.formMethod === "dialog") return;
  if (document.body.classList.contains("busy")) return event.preventDefault();
  document.body.classList.add("busy");
  const place = rows.findIndex((row) => row.contains(event.submitter));
  const top = rows[place]?.getBoundingClientRect().top;
  remember("place", place >= 0 && scrollY > 0 ? JSON.stringify([pageName, place, top]) : "");
  setTimeout(() => document.body.classList.remove("busy"), 10000); // the visitor may have stopped it
});
addEventListener("pageshow", () => document.body.classList.remove("busy"));

// A double click on a link must not press a button of the page that it opens.
addEventListener("click", (event) => event.detail && remember("clicked", Date.now()));
const doubleClickLeft = Math.min(500 - (Date.now() - remember("clicked", 0)), 500);
if (doubleClickLeft > 0) {
  document.body.classList.add("just-clicked");
  setTimeout(() => document.body.classList.remove("just-clicked"), doubleClickLeft);
}

// After a click far down a list, the next row is where that one was, and the notice stays in sight.
const [lastPage, place, rowTop] = JSON.parse(remember("place", "") || "[]");
const notices = document.querySelector(".notices");
if (notices && rows.length && lastPage === pageName) {
  const row = rows[Math.min(place, rows.length - 1)];
  notices.classList.add("pinned");
  const measure = () => document.documentElement.style.setProperty("--pinned", `${notices.offsetHeight}px`);
  measure();
  new ResizeObserver(measure).observe(notices);
  scrollBy(0, row.getBoundingClientRect().top - Math.max(rowTop, notices.offsetHeight + 64));
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
}

// Keeps a value for the next page, and gives what the last one kept.
function remember(name, value) {
  try {
    const kept = sessionStorage.getItem(name);
    sessionStorage.setItem(name, value);
    return kept;
  } catch {
    return ""; // the browser allows no storage
  }
}
