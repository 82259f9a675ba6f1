
// The experiments that are ticked for a comparison belong to the tab, and not to one page of the list. So they
// outlast a search, another project and the next page.

let ticked = new Set();

function loadTicks() {
  try {
    ticked = new Set(JSON.parse(sessionStorage.ticked ?? "[]"));
  } catch {} // without storage they last as long as the page
  showTicks();
}

function saveTicks() {
  try {
    sessionStorage.ticked = JSON.stringify([...ticked]);
  } catch {}
  showTicks();
}

function showTicks() {
  const form = document.getElementById("choice");
  if (!form) return;
  for (const box of form.querySelectorAll("[type=checkbox]")) box.checked = ticked.has(box.value);
  document.getElementById("compare").disabled = ticked.size !== 2;
  document.getElementById("untick").disabled = ticked.size === 0;
  document.getElementById("ticked").textContent = ticked.size ? "Ticked: " + [...ticked].join(", ") : "";
}

document.addEventListener("change", ({ target }) => {
  if (!target.matches("#choice [type=checkbox]")) return;
  if (target.checked) ticked.add(target.value);
  else ticked.delete(target.value);
  saveTicks();
});
document.addEventListener("click", ({ target }) => {
  if (!target.matches("#untick")) return;
  ticked.clear();
  saveTicks();
});
document.addEventListener("submit", (event) => {
  if (!event.target.matches("#choice")) return;
  event.preventDefault(); // the form has only the rows that are shown
  location.href = "/compare?" + new URLSearchParams([...ticked].map((id) => ["id", id]));
});
addEventListener("pageshow", loadTicks);
loadTicks();
