const buttons = [...document.querySelectorAll("nav > button")];
const sections = [...document.querySelectorAll("main > section")];
const [previous, next, whole] = ["previous", "next", "whole"].map((id) => document.getElementById(id));
const main = document.querySelector("main");
let current = 0;

function show(wanted) {
  current = Math.max(0, Math.min(sections.length - 1, wanted));
  sections.forEach((section, n) => { section.hidden = n !== current; });
  buttons.forEach((button, n) => button.setAttribute("aria-current", n === current));
  buttons[current].scrollIntoView({ block: "nearest" });
  previous.disabled = current === 0;
  next.disabled = current === sections.length - 1;
  main.scrollTop = 0;
}

buttons.forEach((button, n) => button.addEventListener("click", () => show(n)));
previous.addEventListener("click", () => show(current - 1));
next.addEventListener("click", () => show(current + 1));
whole.addEventListener("change", () => main.classList.toggle("shows-whole", whole.checked));
document.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (move && !event.altKey && !event.metaKey) show(current + move);
});
// A browser keeps the box ticked across a reload.
main.classList.toggle("shows-whole", whole.checked);
show(0);
