// Keeps the whole page current, and says so loudly when it cannot.

const POLL_MS = 3000;
const PATIENCE_MS = 8000;
const STALE_MS = 12000;

let heardAt = Date.now(), asked = 0;

async function get(path) {
  const response = await fetch(location.origin + path, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

// Changes only what differs, so that focus and half-typed text survive. An id follows its element.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.attributes) return void (old.nodeValue = fresh.nodeValue);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (old.dataset.plots) return;
  const key = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? ""}`, spare = new Map();
  for (const node of old.childNodes) (spare.get(key(node)) ?? spare.set(key(node), []).get(key(node))).push(node);
  const children = [...fresh.childNodes].map((node) => {
    const kept = spare.get(key(node))?.shift();
    if (kept) patch(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  let next = old.firstChild;
  for (const node of children) {
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

// Alarms stay as they were last seen. Whatever said that all is well is withdrawn.
function setFresh(fresh) {
  const banner = document.getElementById("lost");
  document.documentElement.classList.toggle("fresh", fresh);
  banner.hidden = fresh;
  if (fresh) return void (document.getElementById("heard").textContent = `As of ${zoned(Date.now())}.`);
  document.title = "No contact · judder";
  banner.textContent = `No contact with judder since ${zoned(heardAt)}. The machines may not be watched.`;
  for (const badge of document.querySelectorAll(".badge:is(.healthy, .learning, .stopped, .settling)")) {
    Object.assign(badge, { className: "badge unavailable", textContent: "unavailable" });
  }
  for (const value of document.querySelectorAll(".current")) value.textContent = "–";
}

async function refreshPlots(holder) {
  const { plots: path, every } = holder.dataset, last = holder.fetched;
  const due = !last || last.path !== path || (+every && last.done && Date.now() - last.at > 1000 * every - POLL_MS / 2);
  if (!due || document.hidden || holder.closest("details:not([open])")) return;
  const mine = (holder.fetched = { path, at: Date.now() });
  try {
    const plots = await (await get(path)).json();
    if (holder.fetched !== mine) return;
    if (holder.drawn !== path) holder.replaceChildren(); // another point or span has no use for the zoom
    holder.drawn = path;
    mine.done = true;
    steadily(() => drawPlots(holder, plots));
  } catch (error) {
    if (mine.done) throw error;
    if (holder.fetched !== mine) return;
    holder.fetched = null; // and old plots must not pass for live ones
    if (document.documentElement.matches(".fresh")) holder.replaceChildren(element("p", { className: "card soft" }, "These plots could not be fetched; trying again."));
  }
}

const refreshAllPlots = () => document.querySelectorAll("[data-plots]").forEach(refreshPlots);

async function poll() {
  const mine = ++asked;
  try {
    const response = await get(`${location.pathname}${location.search ? `${location.search}&` : "?"}live`);
    const latest = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== asked) return;
    localise(latest);
    steadily(() => {
      patch(document.querySelector("main"), latest.querySelector("main"));
      setFresh(true);
    });
    document.title = latest.title;
    heardAt = Date.now();
    refreshAllPlots();
  } catch {
    if (mine === asked) setFresh(false);
  }
}

// A tab that nobody sees still shows the count of alarms in its title.
async function keepPolling() {
  await poll();
  setTimeout(keepPolling, POLL_MS);
}

// A tab that slept, or came back from the browser's history, has not heard for a while.
function checkAge() {
  if (Math.abs(Date.now() - heardAt) > STALE_MS) setFresh(false);
}

document.addEventListener("click", (event) => {
  if (!event.target.matches("[data-tab]") || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  history.replaceState(null, "", location.pathname + event.target.search);
  poll();
});
document.addEventListener("toggle", refreshAllPlots, true);
document.addEventListener("visibilitychange", () => { checkAge(); if (!document.hidden) poll(); });
addEventListener("pageshow", checkAge);
setInterval(checkAge, 1000);
setFresh(true);
refreshAllPlots();
setTimeout(keepPolling, POLL_MS);
