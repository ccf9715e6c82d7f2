// Draws the plots that plots/plot.py describes, and keeps zoom and choices when their data changes.

const SNAP_PX = 7; // the pointer takes the highest point this near
const DRAG_PX = 8; // a shorter drag is a click
const HEADROOM = 0.14; // of the height, for the cursors' names
const HARMONICS = 12;
const DENSE = 600; // steps of a trend, beyond which a thick line is a blot
const CURSORS_LISTED = 7; // more are folded away, by component
const DAY_MS = 86400e3;
const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const FONT = "11px system-ui, sans-serif";
const ZOOMS = [["←", "Move left", 1, -1], ["−", "Zoom out", 2, 0], ["+", "Zoom in", 0.5, 0], ["→", "Move right", 1, 1], ["All", "Show all", Infinity, 0]];

const median = (a, b, c) => Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
const cursorKey = ({ component, name }) => `${component} ${name}`;

// Each tick has its time or its day, and under it the day or the year where that changes.
function dateLabels(u, splits, axis, space, step) {
  const day = (ms) => DAY.format(ms), clock = (ms) => dated(ms).slice(11, step < 60e3 ? 19 : 16);
  const [own, wider] = step < DAY_MS ? [clock, day] : [day, (ms) => dated(ms).slice(0, 4)];
  return splits.map((ms, i) => own(ms) + (i && wider(splits[i - 1]) === wider(ms) ? "" : `\n${wider(ms)}`));
}

class Chart {
  constructor(plot) {
    this.figure = element("figure", { className: "card plot", chart: this });
    Object.assign(this.figure.dataset, { key: plot.key, by: plot.x_unit });
    this.chosen = new Map(); // traces and cursors that a person has ticked or unticked
    this.zoom = this.pinned = null;
    const buttons = ZOOMS.map(([textContent, ariaLabel, factor, pan]) =>
      element("button", { type: "button", textContent, ariaLabel, onclick: () => this.move(factor, pan) }));
    this.figure.append(
      element("div", { className: "heading" }, (this.title = element("h3")), element("div", { className: "zoom" }, ...buttons)),
      (this.legend = element("div", { className: "legend" })),
      (this.drawing = element("div", { className: "drawing", role: "img" })),
      (this.output = element("output")),
      (this.caption = element("figcaption")),
    );
  }

  get dates() { return this.plot.x_unit === "date"; }
  size(width) { return { width, height: this.plot.rows ? 380 : this.dates ? 190 : 220 }; }
  get whole() { return this.dates ? this.plot.view : [0, this.xs.at(-1) || 1]; }
  get view() {
    const view = this.zoom ?? [this.whole[0], Math.min(this.plot.view?.[1] ?? Infinity, this.whole[1])];
    // From a fraction of a millisecond, uPlot may put each tick just before its midnight, on the wrong day.
    return this.dates ? view.map(Math.round) : view;
  }
  get shownCursors() { return this.plot.cursors.filter((cursor) => this.chosen.get(cursorKey(cursor)) ?? cursor.shown); }
  traceShown({ name }) { return this.chosen.get(name) ?? true; }
  hue({ role }, i) { return role === "other" ? `other${i % 6}` : role; }

  update(plot, width) {
    const names = JSON.stringify([plot.traces.map((t) => t.name + t.role), plot.cursors.map((c) => cursorKey(c) + c.shown)]);
    const count = plot.rows?.lines ?? plot.traces[0].y.length;
    this.plot = plot;
    this.xs = plot.ts ?? Array.from({ length: count }, (_, i) => i * plot.x_step);
    this.rows = plot.rows && unpackRows(plot.rows);
    this.title.replaceChildren(`${plot.title} `, element("small", {}, plot.y_unit));
    this.drawing.ariaLabel = plot.title;
    this.caption.textContent = plot.caption;
    const data = [this.xs, ...(plot.rows ? [this.xs.map(() => null)] : plot.traces.map(({ y }) => y))];
    if (names === this.names) {
      this.u.setData(data, false);
      this.show();
    } else this.build(data, width);
    this.names = names;
  }

  build(data, width) {
    const { plot } = this, grid = { stroke: () => colour("rule"), width: 1 };
    const axis = { stroke: () => colour("soft"), font: FONT, grid, ticks: { ...grid, size: 4 }, gap: 3 };
    const numbers = (unit) => (u, splits) => splits.map((at, i) => rounded(at, 7) + (i === splits.length - 1 ? unit : ""));
    const rowTimes = (u, splits) => splits.map((row) => (row in this.plot.rows.ts ? dated(this.plot.rows.ts[row]).slice(0, 16).replace(" ", "\n") : ""));
    const series = plot.traces.map((trace, i) => ({
      stroke: () => colour(this.hue(trace, i)),
      width: this.dates && trace.role === "now" && this.xs.length < DENSE ? 2 : trace.role === "before" && plot.key === "velocity" ? 3 : 1,
      show: this.traceShown(trace),
      points: { show: false, size: 5, fill: () => colour(this.hue(trace, i)), filter: (u, n) => this.lone(u.data[n]) },
    }));
    if (!this.u) new ResizeObserver(() => this.fit()).observe(this.drawing);
    this.u?.destroy();
    this.u = new uPlot({
      ...this.size(width),
      ms: 1,
      padding: [16, this.dates ? 18 : 26, 0, 0],
      legend: { show: false },
      series: [{}, ...(plot.rows ? [{}] : series)],
      scales: { x: { time: this.dates, range: () => this.view }, y: { range: () => this.height() } },
      axes: [
        { ...axis, size: this.dates ? 34 : 22, space: this.dates ? 62 : 56, values: this.dates ? dateLabels : numbers(` ${plot.x_unit}`) },
        plot.rows ? { ...axis, size: 76, space: 48, values: rowTimes } : { ...axis, size: 44, space: 26, values: numbers("") },
      ],
      cursor: {
        y: !!plot.rows,
        drag: { setScale: false, dist: DRAG_PX },
        points: { size: 7 },
        dataIdx: (u, n, nearest) => this.snap(nearest),
        bind: { dblclick: () => () => this.move(Infinity, 0) },
      },
      hooks: { draw: [() => this.paint()], setCursor: [() => this.read()], setSelect: [() => this.select()] },
    }, data, this.drawing);
    this.u.over.addEventListener("click", () => this.pin());
    this.listChoices();
  }

  listChoices() {
    const tick = (key, text, hue, checked) => {
      const input = element("input", { type: "checkbox", checked: this.chosen.get(key) ?? checked });
      input.style.accentColor = `var(--${hue})`;
      input.onchange = () => {
        this.chosen.set(key, input.checked);
        this.plot.traces.forEach((trace, i) => this.u.setSeries(i + 1, { show: this.traceShown(trace) }));
        this.show();
      };
      return element("label", {}, input, text);
    };
    const { traces, cursors } = this.plot, folded = cursors.length > CURSORS_LISTED;
    const cursorTick = (cursor, named) => tick(cursorKey(cursor), `${named ? cursor.component : ""} ${cursor.name}`, cursor.kind, cursor.shown);
    const several = new Set(cursors.map((cursor) => cursor.component).filter(Boolean)).size > 1;
    const listed = cursors.filter((cursor) => !folded || cursor.shown);
    const groups = [...new Set(cursors.map((cursor) => cursor.component))].map((component) =>
      element("div", {}, element("b", {}, component),
        ...cursors.filter((one) => one.component === component && !one.shown).map((one) => cursorTick(one))));
    this.legend.replaceChildren(
      ...(traces.length > 1 || traces[0]?.role === "other" ? traces.map((t, i) => tick(t.name, t.name, this.hue(t, i), true)).reverse() : []),
      ...listed.map((cursor) => cursorTick(cursor, several)),
      ...(folded ? [element("details", {}, element("summary", {}, "More cursors"), ...groups.filter((group) => group.children[1]))] : []),
    );
  }

  // The points that no line joins, which would otherwise not be drawn.
  lone(ys) {
    return this.dates ? [...ys.keys()].filter((i) => ys[i] !== null && (ys[i - 1] ?? ys[i + 1] ?? null) === null) : null;
  }

  // Fits what is in view. On a trend, neither a knock nor the line of peaks sets the scale.
  height() {
    const { plot, xs } = this, [from, to] = this.view;
    if (plot.rows) return [0, plot.rows.ts.length];
    let low = plot.from_zero ? 0 : Infinity, high = -Infinity;
    for (const { y, role } of plot.traces.filter((trace) => this.traceShown(trace))) {
      for (let i = 0; i < xs.length; i++) {
        if (y[i] === null || xs[i] < from || xs[i] > to) continue;
        const value = this.dates ? median(y[i - 1] ?? y[i + 2] ?? y[i], y[i], y[i + 1] ?? y[i]) : y[i];
        if (role !== "peak" || plot.traces.every((t) => t.role === role || !this.traceShown(t))) [low, high] = [Math.min(low, value), Math.max(high, value)];
      }
    }
    const above = plot.limits.find(({ at }) => at > high);
    if (above) high = above.at;
    if (plot.y_unit === "dB" && this.dates) high = Math.max(high, (low -= 0.5) + 8); // or noise would look like news
    return high > low ? [low, high + HEADROOM * (high - low)] : [0, 1];
  }

  paint() {
    const { plot } = this, painter = new Painter(this.u);
    if (this.rows) painter.picture(this.rows.image, plot.x_step);
    let row = 0;
    for (const cursor of this.shownCursors) {
      const above = cursor.kind === "shaft" && !this.shownCursors.find((one) => one.kind === "shaft" && one !== cursor);
      painter.cursor(cursor, above || cursor.kind === "raised" ? 0 : ++row, this.rows ? "#9ff" : undefined);
    }
    for (const limit of plot.limits) painter.limit(limit);
    if (plot.outlook) painter.outlook(plot.outlook);
    if (this.pinned !== null) {
      const marks = Array.from({ length: plot.x_unit === "Hz" ? HARMONICS : 1 }, (_, i) => ({ at: (i + 1) * this.pinned, text: " " }));
      painter.cursor({ marks }, 0, this.rows ? "#fff" : colour("ink"));
    }
  }

  show() {
    const [min, max] = this.view, [low, high] = this.height();
    this.u.batch(() => {
      this.u.setScale("x", { min, max });
      this.u.setScale("y", { min: low, max: high });
      this.u.redraw(true, true);
    });
  }

  fit() {
    const width = this.drawing.clientWidth;
    if (width && width !== this.u.width) this.u.setSize(this.size(width));
  }

  // Zooms about the pinned point if it is in view, and else about the middle.
  move(factor, pan) {
    const [low, high] = this.view, [first, last] = this.whole;
    const width = Math.min(Math.max((high - low) * factor, (last - first) / 2000), last - first);
    const anchor = this.pinned > low && this.pinned < high ? this.pinned : (low + high) / 2;
    const left = median(first, anchor - ((anchor - low) / (high - low) - pan / 2) * width, last - width);
    this.zoom = this.dates && width === last - first ? null : [left, left + width];
    this.show();
  }

  select() {
    const { left, width } = this.u.select;
    if (width < DRAG_PX) return;
    this.zoom = [left, left + width].map((px) => this.u.posToVal(px, "x"));
    this.u.setSelect({ width: 0, height: 0 }, false);
    this.show();
  }

  // The trace that is read out, and on which the pointer seeks a peak.
  get leading() {
    const shown = this.plot.traces.filter((trace) => this.traceShown(trace));
    return shown.find(({ role }) => role === "now") ?? shown[0];
  }

  get row() {
    return median(0, Math.floor(this.u.posToVal(this.u.cursor.top, "y")), this.plot.rows.ts.length - 1);
  }

  snap(nearest) {
    if (this.dates || nearest === null || !this.u) return nearest;
    const { rows, x_step } = this.plot, [low, high] = this.view;
    const ys = rows ? this.rows.bytes.subarray(this.row * rows.lines, (this.row + 1) * rows.lines) : this.leading?.y ?? [];
    const reach = Math.round((SNAP_PX * (high - low)) / this.u.over.clientWidth / x_step);
    let best = nearest;
    for (let i = Math.max(nearest - reach, 0); i <= nearest + reach; i++) if ((ys[i] ?? -Infinity) > (ys[best] ?? -Infinity)) best = i;
    return best;
  }

  get pointed() {
    const { idx, left } = this.u?.cursor ?? {};
    return left >= 0 && idx !== null && idx !== undefined ? this.snap(idx) : null;
  }

  pin() {
    const at = this.dates || this.pointed === null ? null : this.xs[this.pointed];
    this.pinned = at === this.pinned ? null : at;
    this.u.redraw();
  }

  read() {
    const { plot, pointed: i } = this, level = (value) => `${rounded(value)} ${plot.y_unit}`.trim();
    if (i === null) return void (this.output.value = "");
    const levels = plot.traces.filter((t) => this.traceShown(t) && t.y[i] !== null).reverse()
      .map((t) => (t === this.leading && !this.dates ? level(t.y[i]) : `${t.name} ${level(t.y[i])}`));
    if (plot.rows) {
      const { ts, lines, low_db, high_db } = plot.rows;
      levels.push(level(low_db + (this.rows.bytes[this.row * lines + i] / 255) * (high_db - low_db)), zoned(ts[this.row]));
    }
    this.output.value = [...this.place(this.xs[i]), ...levels].filter(Boolean).join(" · ");
  }

  place(x) {
    const { shaft_hz, x_unit } = this.plot, apart = this.pinned === null ? 0 : Math.abs(x - this.pinned);
    const frequency = (hz) => `${hz.toFixed(1)} Hz${shaft_hz ? ` = ${(hz / shaft_hz).toFixed(2)}x` : ""}`;
    if (this.dates) return [zoned(x)];
    if (x_unit === "Hz") return [frequency(x), apart && `${apart.toFixed(1)} Hz from the pin`];
    return [`${x.toFixed(4)} s`, apart && `${rounded(1000 * apart)} ms from the pin: ${frequency(1 / apart)}`];
  }
}

function drawPlots(holder, plots) {
  const old = new Map([...holder.querySelectorAll(".plot")].map(({ chart }) => [chart.plot.key, chart]));
  const charts = plots.map((plot) => old.get(plot.key) ?? new Chart(plot));
  for (const chart of old.values()) if (!charts.includes(chart)) chart.u.destroy();
  const children = plots.length ? charts.map(({ figure }) => figure) : [element("p", { className: "card soft" }, holder.dataset.none ?? "")];
  if (children.length !== holder.children.length || children.some((child, i) => child !== holder.children[i])) holder.replaceChildren(...children);
  const widths = charts.map(({ drawing }) => drawing.clientWidth); // in one go, since each asks for a layout
  charts.forEach((chart, i) => chart.update(plots[i], widths[i]));
}

function repaint(printing) {
  document.documentElement.classList.toggle("printing", printing);
  for (const { chart } of document.querySelectorAll(".plot")) {
    chart.fit();
    chart.show();
  }
}

for (const data of document.querySelectorAll(".plots > script")) drawPlots(data.parentElement, JSON.parse(data.textContent));
addEventListener("beforeprint", () => repaint(true));
addEventListener("afterprint", () => repaint(false));
matchMedia("(prefers-color-scheme: dark)").onchange = () => repaint(document.documentElement.matches(".printing"));
