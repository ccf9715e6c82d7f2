// Sends the page's forms. A click is only ever taken for the button that the person was aiming at.

const SETTLE_MS = 700; // longer than a double click, or than a hand takes to stop
const SAID_MS = 9000;

let saidTimer;

// What each button would do, and where on the screen it is.
function aims() {
  return [...document.querySelectorAll("form[method=post] button")].map((button) => {
    const fields = [...button.form.querySelectorAll("[type=hidden]")].map(({ value }) => value);
    return { button, box: button.getBoundingClientRect(), deed: `${button.form.getAttribute("action")} ${fields}` };
  });
}

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

// Makes a change to the page. A button that it puts in another's place is deaf for a moment.
function steadily(change) {
  const before = aims();
  change();
  for (const { button, box, deed } of aims()) {
    if (before.some((old) => old.deed !== deed && overlap(old.box, box))) button.deafUntil = performance.now() + SETTLE_MS;
  }
  showDeafness();
}

function showDeafness() {
  for (const form of document.querySelectorAll("form[method=post]")) {
    const deaf = form.querySelector("button").deafUntil > performance.now();
    if (deaf) form.setAttribute("aria-disabled", "true");
    else form.removeAttribute("aria-disabled");
  }
  if (document.querySelector("form[aria-disabled]")) setTimeout(showDeafness, SETTLE_MS / 4);
}

function say(text, refused) {
  const said = document.getElementById("said");
  said.textContent = text;
  said.classList.toggle("refused", refused);
  clearTimeout(saidTimer);
  saidTimer = setTimeout(() => (said.textContent = ""), SAID_MS);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("form[method=post] button");
  if (!button) return;
  const moved = event.detail === 1 && button.deafUntil > performance.now(); // Enter gives 0
  if (moved) say("The page changed just then, so nothing was done. Look, and press again.", true);
  if (moved || button.ariaDisabled || event.detail > 1) event.preventDefault();
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form));
  const note = form.closest("[data-shared-note]")?.querySelector("[name=note]");
  const ask = body.get("label")?.trim().toLowerCase() === "healthy" ? form.dataset.askHealthy : form.dataset.ask;
  if (form.sending || (ask && !confirm(ask))) return;
  if (note) body.set("note", note.value);
  form.sending = true;
  try {
    const response = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body, signal: AbortSignal.timeout(2 * PATIENCE_MS) });
    say(await response.text(), !response.ok);
    if (!response.ok) return void (form.sending = false); // it may be corrected and sent at once
    form.reset();
    if (note?.value === body.get("note")) note.value = ""; // unless typed anew since
  } catch {
    say("judder did not answer, so this may not have been done.", true);
  }
  await poll();
  form.sending = false;
});
