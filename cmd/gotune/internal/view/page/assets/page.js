"use strict";
// What a page does with scripts allowed: the theme, copying, reading out points, and the explorer.
// Text from an experiment only ever goes into textContent and attributes.

const root = document.documentElement;
root.classList.add("js");

try {
  if (localStorage.theme) root.dataset.theme = localStorage.theme;
} catch {} // a file may have no storage

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  try {
    localStorage.theme = root.dataset.theme;
  } catch {}
}

async function copy(button) {
  const code = button.parentNode.querySelector("code");
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code); // plain HTTP has no clipboard
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

// marks returns what a figure can read out, each with its centre on the screen.
function marks(figure) {
  return [...figure.querySelectorAll("[data-tip]")].map((element) => {
    const box = element.getBoundingClientRect();
    return { element, x: box.x + box.width / 2, y: box.y + box.height / 2 };
  });
}

// readOut shows a mark's tip beside it, or with no mark hides the figure's.
function readOut(figure, mark) {
  const tip = figure.querySelector(".tip");
  figure.querySelector(".read")?.classList.remove("read");
  tip.textContent = mark ? mark.element.dataset.tip : "";
  if (!mark) return;
  mark.element.classList.add("read");
  const frame = figure.getBoundingClientRect();
  tip.style.left = "0";
  tip.style.left = Math.max(0, Math.min(mark.x - frame.x - tip.offsetWidth / 2, frame.width - tip.offsetWidth)) + "px";
  tip.style.top = mark.y - frame.y - tip.offsetHeight - 18 + "px";
}

function point(event) {
  const figure = event.target.closest?.("figure");
  for (const other of document.querySelectorAll("figure:has(.read)")) {
    if (other !== figure && !other.matches(":focus-visible")) readOut(other);
  }
  if (!figure) return;
  const reach = 40; // pixels, for a finger
  const distance = (mark) => Math.hypot(mark.x - event.clientX, mark.y - event.clientY);
  const near = marks(figure).filter((mark) => distance(mark) < reach || mark.element === event.target);
  readOut(figure, near.sort((a, b) => distance(a) - distance(b))[0]);
}

function step(event) {
  const figure = event.target;
  if (!figure.matches?.("figure")) return;
  if (event.key === "Escape") return readOut(figure);
  const all = marks(figure);
  const columns = figure.querySelector("tbody tr")?.querySelectorAll("td").length;
  if (!columns) all.sort((a, b) => a.x - b.x || a.y - b.y);
  const row = columns || 1;
  const move = { ArrowRight: 1, ArrowLeft: -1, ArrowDown: row, ArrowUp: -row, Home: -Infinity, End: Infinity }[event.key];
  if (!move || !all.length || event.altKey) return;
  event.preventDefault();
  const at = all.findIndex((mark) => mark.element.classList.contains("read"));
  const next = at < 0 && move !== Infinity ? 0 : at + move;
  readOut(figure, all[Math.max(0, Math.min(next, all.length - 1))]);
}

// explore draws an explorer's chosen measures. They come already placed on their axes, in percent.
function explore(explorer) {
  const data = JSON.parse(explorer.querySelector("script").textContent);
  const [x, y] = ["x", "y"].map((name) => data.measures[explorer.querySelector(`[name=${name}]`).selectedIndex]);
  const svg = explorer.querySelector("svg");
  const add = (name, attributes, text = "") => {
    const element = document.createElementNS(svg.namespaceURI, name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    svg.append(element);
  };
  svg.replaceChildren();
  for (const tick of y.axis.ticks) {
    const at = 100 - tick.at + "%";
    add("line", { class: "grid", x2: "100%", y1: at, y2: at });
    add("text", { class: "tick y", x: -8, y: at }, tick.label);
  }
  for (const tick of x.axis.ticks) {
    add("text", { class: tick.minor ? "tick x minor" : "tick x", x: tick.at + "%", y: "100%", dy: 18 }, tick.label);
  }
  add("line", { class: "frame", x2: "100%", y1: "100%", y2: "100%" });
  const taken = new Set();
  data.looks.forEach((look, i) => {
    const [across, up] = [x.places[i], y.places[i]];
    const spot = data.looks.length > 1000 ? [look, Math.round(across), Math.round(up / 2)].join() : i;
    if (across < 0 || up < 0 || taken.has(spot)) return;
    taken.add(spot);
    const tip = `${data.tips[i]}: ${y.name} ${y.texts[i]}, ${x.name} ${x.texts[i]}`;
    add("circle", { class: "dot " + look, cx: across + "%", cy: 100 - up + "%", r: 4, "data-tip": tip });
  });
  for (const look of ["baseline", "candidate"]) svg.append(...svg.querySelectorAll("circle." + look)); // on top
  explorer.querySelector(".over .axis").textContent = y.axis.title;
  explorer.querySelector(".under").textContent = x.axis.title;
}

// enliven finishes what the server has drawn, at first and after each change.
function enliven() {
  document.querySelectorAll(".explorer").forEach(explore);
  for (const time of document.querySelectorAll("time[datetime]")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  }
}

document.addEventListener("click", (event) => {
  if (event.target.id === "theme") switchTheme();
  if (event.target.matches(".copy")) copy(event.target);
});
document.addEventListener("pointermove", point);
document.addEventListener("pointerdown", point);
document.addEventListener("keydown", step);
document.addEventListener("focusout", (event) => event.target.matches?.("figure") && readOut(event.target));
document.addEventListener("change", enliven);
addEventListener("pageshow", enliven);
enliven();
