
// A served page asks for itself again each second. The answer is empty unless something has changed, so this is
// cheap, passes any proxy, and mends itself when the server comes back.

// idOf returns a node's ID, if it has one. A form's id property would be its inputs of that name.
const idOf = (node) => node?.getAttribute?.("id");

// patch makes one node like another with as few changes as it can, so that focus, choices and open folds stay.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  const chosen = old.localName === "select" && old.value;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map(idOf));
  for (const child of [...old.children]) {
    if (idOf(child) && !wanted.has(idOf(child))) child.remove();
  }
  [...fresh.childNodes].forEach((child, i) => {
    const here = old.childNodes[i];
    const same = idOf(child) ? [...old.children].find((c) => idOf(c) === idOf(child)) : !idOf(here) && here;
    if (same?.nodeName !== child.nodeName) {
      old.insertBefore(document.importNode(child, true), here ?? null);
      return;
    }
    // Moving an element would take its focus away, so what stands before it gives way instead.
    while (old.childNodes[i] !== same) old.childNodes[i].remove();
    patch(same, child);
  });
  while (old.childNodes.length > fresh.childNodes.length) old.lastChild.remove();
  if (chosen && [...old.options].some((option) => option.value === chosen)) old.value = chosen;
}

async function refresh() {
  const answer = await fetch(location.href, {
    cache: "no-store",
    headers: { "If-None-Match": document.body.dataset.stamp },
    signal: AbortSignal.timeout(30000),
  });
  if (answer.status === 200) {
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    document.body.dataset.stamp = fresh.body.dataset.stamp;
    patch(document.querySelector("main"), fresh.querySelector("main"));
    enliven();
    showTicks();
  }
  return { 200: "live", 304: "live", 401: "signed out", 404: "removed" }[answer.status] ?? "offline";
}

async function follow() {
  const status = document.getElementById("connection");
  for (;;) {
    const started = performance.now();
    const state = document.hidden ? status.textContent : await refresh().catch(() => "offline");
    if (status.textContent !== state) status.textContent = status.className = state;
    // A large experiment is asked for less often, so that watching it never keeps the server busy.
    const pause = Math.min(Math.max(1000, 5 * (performance.now() - started)), 10000);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

if (document.body.dataset.stamp) follow();
