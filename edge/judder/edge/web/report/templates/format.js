// Numbers and times as the page writes them. Times are in the browser's zone, and name it.

document.documentElement.classList.add("script");

const rounded = (value, digits = 3) => (+value.toPrecision(digits)).toLocaleString("en", { maximumFractionDigits: 9 });

// Swedish dates are ISO 8601.
const ISO = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });
const ZONE = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" });
const dated = (ms) => ISO.format(ms);
const zoned = (ms) => `${dated(ms).slice(0, 16)} ${ZONE.formatToParts(ms).at(-1).value}`;

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = zoned(+time.dataset.ms).slice(0, "day" in time.dataset ? 10 : undefined);
  }
}

// Children that are strings become text, never markup.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

localise(document);
