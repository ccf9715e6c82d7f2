// Zoom, axes and read-outs for the plots of plot.html, whose paths are also their data.

document.documentElement.classList.add("script");

const SNAP_PX = 7; // the pointer takes the highest point this near
const DRAG_PX = 8; // a shorter drag is a click
const NAME_PX = 30; // the room that a cursor's name needs
const CLOSEST_VIEW = 1 / 500;
const HARMONICS = 12;
const MINUTE = 60e3, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const DATE_STEPS = [
  ...[1, 5, 15, 30].map((n) => n * 1e3), ...[1, 2, 5, 15, 30].map((n) => n * MINUTE),
  ...[1, 3, 6, 12].map((n) => n * HOUR), ...[1, 2, 7, 14, 30, 60, 120, 365, 730].map((n) => n * DAY),
];

const percent = (share) => `${100 * share}%`;
const rounded = (value, digits = 3) => (+value.toPrecision(digits)).toLocaleString("en", { maximumFractionDigits: 9 });
const dated = (ms) => new Date(ms).toLocaleString("sv"); // Swedish dates are ISO 8601

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = dated(+time.dataset.ms);
}

function shape(tag, attributes, text = "") {
  const element = document.createElementNS(document.querySelector("svg").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

function multiples([low, high], step, origin = 0) {
  const first = Math.ceil((low - origin) / step), last = Math.floor((high - origin) / step);
  return Array.from({ length: last - first + 1 }, (_, i) => origin + (first + i) * step);
}

function numberTicks(range, most) {
  const least = (range[1] - range[0]) / most, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((n) => n * power >= least);
  return multiples(range, step).map((at) => [at, rounded(at, 7)]);
}

function dateTicks(range, most) {
  const step = DATE_STEPS.find((ms) => ms >= (range[1] - range[0]) / most) ?? DATE_STEPS.at(-1);
  const part = step >= DAY ? [0, 10] : step >= 3 * HOUR ? [5, 16] : [11, step >= MINUTE ? 16 : 19];
  const midnight = new Date(range[1]).getTimezoneOffset() * MINUTE;
  return multiples(range, step, midnight).map((at) => [at, dated(at).slice(...part)]);
}

class Plot {
  constructor(figure) {
    Object.assign(this, JSON.parse(figure.dataset.axes));
    this.figure = figure;
    this.canvas = this.part(".canvas");
    this.traces = [...figure.querySelectorAll(".traces path")].map((path) => this.read(path));
    this.traces.sort((a, b) => b.path.matches(".now") - a.path.matches(".now")); // the first is read
    this.pinned = this.pressed = null;
    this.listen();
    this.show(this.x[0], this.x[0] + this.firstView * (this.x[1] - this.x[0]));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  part(selector) { return this.figure.querySelector(selector); }
  across(x) { return (x - this.view[0]) / (this.view[1] - this.view[0]); }
  down(y) { return (this.height[1] - y) / (this.height[1] - this.height[0]); }
  get shown() { return this.traces.filter(({ path }) => !path.classList.contains("off")); }
  get pixel() { return (this.view[1] - this.view[0]) / this.canvas.getBoundingClientRect().width; }

  read(path) {
    const { x, y, grid } = this;
    const points = [...path.getAttribute("d").matchAll(/(\d+),(-?\d+)/g)].map(([, i, j]) => [
      x[0] + (i / grid[0]) * (x[1] - x[0]), y[1] - (j / grid[1]) * (y[1] - y[0]),
    ]);
    return { path, points };
  }

  listen() {
    const { canvas, figure } = this;
    const under = (event) => {
      const x = this.view[0] + (event.clientX - canvas.getBoundingClientRect().left) * this.pixel;
      return Math.min(Math.max(x, this.view[0]), this.view[1]);
    };
    const dragged = (x) => this.pressed !== null && Math.abs(x - this.pressed) > DRAG_PX * this.pixel;
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      this.pressed = under(event);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => (dragged(under(event)) ? this.select(under(event)) : this.point(under(event)));
    canvas.onpointerup = (event) => {
      const x = under(event);
      if (dragged(x)) this.show(Math.min(x, this.pressed), Math.max(x, this.pressed));
      else if (this.pressed !== null) this.pin(x);
      this.pressed = null;
    };
    canvas.onpointercancel = () => { this.pressed = null; this.point(null); };
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && this.point(null);
    canvas.ondblclick = () => { this.pinned = null; this.show(...this.x); };
    for (const button of figure.querySelectorAll(".zoom button")) {
      button.onclick = () => this.move(+(button.dataset.zoom ?? 1), +(button.dataset.pan ?? 0));
    }
    figure.onchange = ({ target }) => {
      canvas.querySelector(`.${target.dataset.shows}`).classList.toggle("off", !target.checked);
      this.show(...this.view);
    };
  }

  // Zooms about the pinned point if it is in view, and else about the middle.
  move(factor, pan) {
    const [low, high] = this.view, width = Math.min((high - low) * factor, this.x[1] - this.x[0]);
    const anchor = this.pinned > low && this.pinned < high ? this.pinned : (low + high) / 2;
    const left = anchor - this.across(anchor) * width + (pan * width) / 2;
    this.show(left, left + width);
  }

  show(low, high) {
    const width = Math.max(high - low, CLOSEST_VIEW * (this.x[1] - this.x[0]));
    low = Math.max(Math.min(low, this.x[1] - width), this.x[0]);
    this.view = [low, low + width];
    let bottom = this.fromZero ? 0 : Infinity, top = -Infinity;
    for (const [x, y] of this.shown.flatMap(({ points }) => points)) {
      if (x >= low && x <= low + width) [bottom, top] = [Math.min(bottom, y), Math.max(top, y)];
    }
    // Trends keep their scale, and with it their limits.
    const fits = top > bottom && this.xUnit !== "date";
    this.height = fits ? [bottom, top + this.headroom * (top - bottom)] : this.y;
    this.draw();
    this.point(null);
  }

  draw() {
    const { x, y, grid, view, height } = this;
    const [perX, perY] = [grid[0] / (x[1] - x[0]), grid[1] / (y[1] - y[0])];
    const box = [(view[0] - x[0]) * perX, (y[1] - height[1]) * perY, (view[1] - view[0]) * perX, (height[1] - height[0]) * perY];
    this.part(".traces").setAttribute("viewBox", box.join(" "));
    for (const cursor of this.canvas.querySelectorAll(".cursor")) this.drawCursor(cursor);
    this.drawAxes();
    const count = this.pinned === null ? 0 : this.xUnit === "Hz" ? HARMONICS : 1;
    const pins = Array.from({ length: count }, (_, i) => this.across((i + 1) * this.pinned));
    this.part(".pinned").replaceChildren(...pins.filter((at) => at >= 0 && at <= 1).map(
      (at) => shape("line", { x1: percent(at), x2: percent(at), y2: "100%" })));
  }

  drawCursor(cursor) {
    const pixel = this.pixel;
    let named = -Infinity;
    for (const mark of cursor.children) {
      const x = +mark.dataset.x, across = this.across(x), name = mark.querySelector("text");
      const crowded = Math.abs(x - named) < NAME_PX * pixel;
      mark.setAttribute("x", percent(across));
      mark.classList.toggle("off", across < 0 || across > 1);
      name?.classList.toggle("off", crowded);
      if (name && !crowded) named = x;
    }
  }

  drawAxes() {
    const size = this.canvas.getBoundingClientRect(), date = this.xUnit === "date", parts = [];
    const along = (date ? dateTicks : numberTicks)(this.view, Math.max(size.width / (date ? 95 : 62), 2));
    for (const [at, text] of along) {
      const x = percent(this.across(at)), last = at === along.at(-1)[0];
      const cramped = (1 - this.across(at)) * size.width < 30;
      parts.push(shape("line", { x1: x, x2: x, y2: "100%" }));
      parts.push(shape("text", { x, y: "100%", dy: 16, "text-anchor": cramped ? "end" : "middle" },
        last && !date ? `${text} ${this.xUnit}` : text));
    }
    for (const [at, text] of numberTicks(this.height, Math.max(size.height / 26, 2))) {
      const y = percent(this.down(at));
      parts.push(shape("line", { y1: y, y2: y, x2: "100%" }), shape("text", { class: "y", x: -6, y }, text));
    }
    this.part(".axes").replaceChildren(...parts);
  }

  // The highest point within `reach` of x, or else the nearest.
  snap({ points }, x, reach) {
    const rank = ([at, y]) => (Math.abs(at - x) <= reach ? y : -1e9 * (1 + Math.abs(at - x)));
    return points.reduce((best, point) => (rank(point) > rank(best) ? point : best), points[0]);
  }

  pin(x) {
    const [peak] = this.point(x) ?? [null];
    this.pinned = peak === this.pinned || this.xUnit === "date" ? null : peak;
    this.draw();
  }

  select(x) {
    const [left, right] = [this.across(this.pressed), this.across(x)].sort((a, b) => a - b);
    this.part(".pointer").replaceChildren(shape("rect", { x: percent(left), width: percent(right - left), height: "100%" }));
  }

  point(x) {
    const [top, ...others] = this.shown.filter(({ points }) => points.length);
    this.part(".pointer").replaceChildren();
    this.part("output").value = "";
    if (x === null || !top) return null;
    const reach = this.xUnit === "date" ? 0 : SNAP_PX * this.pixel;
    const [at, y] = this.snap(top, x, reach), level = (value) => `${rounded(value)} ${this.yUnit}`.trim();
    const beside = this.xUnit === "s" ? [] : others.map((trace) => {
      const [there, value] = this.snap(trace, at, reach / 3);
      return Math.abs(there - at) > SNAP_PX * this.pixel * 3 ? "" : `${trace.path.dataset.name} ${level(value)}`;
    });
    this.part("output").value = [...this.place(at), level(y), ...beside].filter(Boolean).join(" · ");
    this.part(".pointer").append(shape("circle", { cx: percent(this.across(at)), cy: percent(this.down(y)), r: 4 }));
    return [at, y];
  }

  place(x) {
    const frequency = (hz) => `${hz.toFixed(1)} Hz${this.shaftHz ? ` = ${(hz / this.shaftHz).toFixed(2)}x` : ""}`;
    const apart = this.pinned === null ? 0 : Math.abs(x - this.pinned);
    if (this.xUnit === "date") {
      const start = Math.round(x / this.stepMs) * this.stepMs;
      return [this.stepMs < DAY ? dated(start) : new Date(start).toISOString().slice(0, 10)];
    }
    if (this.xUnit === "Hz") return [frequency(x), apart && `${apart.toFixed(1)} Hz from the pin`];
    return [`${x.toFixed(4)} s`, apart && `${rounded(1000 * apart)} ms from the pin: ${frequency(1 / apart)}`];
  }
}

localise(document);
for (const figure of document.querySelectorAll("[data-axes]")) new Plot(figure);
