// Keeps the parts marked data-live current, and says so loudly when it cannot.

const POLL_MS = 3000;
const PATIENCE_MS = 8000;
const STALE_MS = 12000;
const SAID_MS = 9000;

let heardAt = Date.now(), asked = 0, saidTimer;

// Changes only what differs, so that focus and half-typed text survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const olds = [...old.childNodes], freshes = [...fresh.childNodes];
  if (old.nodeName !== fresh.nodeName || !old.attributes || old.getAttribute("class") !== fresh.getAttribute("class")) {
    return old.replaceWith(fresh);
  }
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  if (olds.length === freshes.length) olds.forEach((child, i) => patch(child, freshes[i]));
  else old.replaceChildren(...freshes);
}

// Alarms stay as they were last seen. Whatever said that all is well is withdrawn.
function setFresh(fresh) {
  const banner = document.getElementById("lost");
  document.documentElement.classList.toggle("fresh", fresh);
  banner.hidden = fresh;
  if (fresh) return;
  document.title = "No contact · judder";
  banner.textContent = `No contact with judder since ${dated(heardAt)}. The machines may not be watched.`;
  for (const badge of document.querySelectorAll("[data-live] .badge:is(.healthy, .learning)")) {
    Object.assign(badge, { className: "badge unavailable", textContent: "unavailable" });
  }
  for (const value of document.querySelectorAll(".current")) value.textContent = "–";
}

async function poll() {
  const mine = ++asked;
  try {
    const response = await fetch(`${location.origin}${location.pathname}?live`, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error(response.statusText);
    const latest = new DOMParser().parseFromString(await response.text(), "text/html");
    if (mine !== asked) return;
    localise(latest);
    for (const part of document.querySelectorAll("[data-live]")) patch(part, latest.getElementById(part.id));
    document.title = latest.title;
    heardAt = Date.now();
    setFresh(true);
  } catch {
    if (mine === asked) setFresh(false);
  }
}

async function keepPolling() {
  await poll();
  setTimeout(keepPolling, POLL_MS);
}

// A tab that slept, or came back from the browser's history, has not heard for a while.
function checkAge() {
  if (Math.abs(Date.now() - heardAt) > STALE_MS) setFresh(false);
}

function say(text, refused) {
  const said = document.getElementById("said");
  said.textContent = text;
  said.classList.toggle("refused", refused);
  clearTimeout(saidTimer);
  saidTimer = setTimeout(() => (said.textContent = ""), SAID_MS);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  event.preventDefault();
  if (form.inert || (form.dataset.ask && !confirm(form.dataset.ask))) return;
  const body = new URLSearchParams(new FormData(form));
  form.inert = true; // a double click must not teach twice
  try {
    const response = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body, signal: AbortSignal.timeout(2 * PATIENCE_MS) });
    say(await response.text(), !response.ok);
    if (response.ok) form.reset();
  } catch {
    say("judder did not answer, so this may not have been done.", true);
  }
  await poll();
  form.inert = false;
});
document.addEventListener("visibilitychange", () => { checkAge(); if (!document.hidden) poll(); });
addEventListener("pageshow", checkAge);
setInterval(checkAge, 1000);
setFresh(true);
setTimeout(keepPolling, POLL_MS);
