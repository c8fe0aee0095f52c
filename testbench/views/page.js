const links = [...document.querySelectorAll("nav > a")];
const sections = [...document.querySelectorAll("main > section")];
const [previous, next] = ["previous", "next"].map((id) => document.getElementById(id));
const main = document.querySelector("main");
let current = 0;

function select(wanted) {
  current = Math.max(0, Math.min(sections.length - 1, wanted));
  sections.forEach((section, n) => { section.hidden = n === current ? false : "until-found"; });
  links.forEach((link, n) => link.setAttribute("aria-current", n === current));
  links[current].scrollIntoView({ block: "nearest" });
  previous.disabled = current === 0;
  next.disabled = current === sections.length - 1;
}

function moveTo(wanted) {
  select(wanted);
  history.replaceState(null, "", `#${sections[current].id}`);
}

function step(by) {
  moveTo(current + by);
  startReading();
}

// With the focus there, the keys that scroll move the diff.
function startReading() {
  main.scrollTop = 0;
  main.focus({ preventScroll: true });
}

function followAddress() {
  const named = (id) => sections.findIndex((section) => section.id === id);
  const linked = named(location.hash.slice(1));
  select(linked < 0 ? named(main.dataset.start) : linked);
  startReading();
}

previous.addEventListener("click", () => step(-1));
next.addEventListener("click", () => step(1));
sections.forEach((section, n) => section.addEventListener("beforematch", () => moveTo(n)));
window.addEventListener("hashchange", followAddress);
document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.metaKey && !event.shiftKey) step(move);
});
followAddress();
// The browser moves the focus to a linked section only once the page has loaded.
window.addEventListener("load", startReading);
