// What is painted on a uPlot canvas besides its traces: cursors, limits, a forecast, a waterfall.

const NAME_GAP_PX = 8;

// A canvas knows nothing of CSS, so the page's colours are looked up.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`) || "gray";

class Painter {
  constructor(u) {
    Object.assign(this, { u, ctx: u.ctx, ratio: uPlot.pxRatio, ...u.bbox });
    Object.assign(this, { right: this.left + this.width, bottom: this.top + this.height });
  }

  x(value) { return this.u.valToPos(value, "x", true); }
  y(value) { return this.u.valToPos(value, "y", true); }

  // Runs `paint` inside the plot's frame, and the margin above it.
  within(hue, paint) {
    const { ctx } = this;
    ctx.save();
    ctx.beginPath();
    ctx.rect(this.left, 0, this.width, this.bottom);
    ctx.clip();
    Object.assign(ctx, { strokeStyle: hue, fillStyle: hue, lineWidth: this.ratio, textAlign: "left", textBaseline: "bottom" });
    ctx.font = `600 ${11 * this.ratio}px system-ui, sans-serif`;
    paint();
    ctx.restore();
  }

  line(points, dashes, alpha = 0.75) {
    const { ctx } = this;
    ctx.globalAlpha = alpha;
    ctx.setLineDash(dashes.map((px) => px * this.ratio));
    ctx.beginPath();
    for (const point of points) ctx.lineTo(...point);
    ctx.stroke();
    ctx.globalAlpha = 1;
  }

  // Row 0 of the names lies above the frame. A name that would collide is left out.
  cursor({ kind, marks }, row, hue = colour(kind)) {
    this.within(hue, () => {
      let free = -Infinity;
      for (const { at, text } of marks.toSorted((a, b) => a.at - b.at)) {
        const x = this.x(at), width = this.ctx.measureText(text).width;
        if (x < this.left || x > this.right) continue;
        const from = text ? this.top : this.top + this.height / 4;
        this.line([[x, from], [x, this.bottom]], text ? [4, 3] : [1, 3], kind === "shaft" ? 0.4 : 0.75);
        const gap = 4 * this.ratio, beside = x + gap + width < this.right ? x + gap : x - gap - width;
        const start = Math.max(row ? beside : Math.min(x - width / 2, this.right - width), this.left);
        if (!text || start < free) continue;
        this.ctx.fillText(text, start, this.top + (13 * row - 1) * this.ratio);
        free = start + width + NAME_GAP_PX * this.ratio;
      }
    });
  }

  limit({ at, text }) {
    const y = this.y(at);
    if (y < this.top || y > this.bottom + 1) return;
    this.within(colour(text === "urgent" ? "raised" : "soft"), () => {
      this.line([[this.left, y], [this.right, y]], [4, 3]);
      this.ctx.fillText(text, this.left + 4 * this.ratio, y - 2 * this.ratio);
    });
  }

  outlook({ from_ms, from_db, urgent_db, low_ms, at_ms, high_ms }) {
    const now = [this.x(from_ms), this.y(from_db)], then = (ms) => [this.x(ms), this.y(urgent_db)];
    this.within(colour("now"), () => {
      this.line([now, then(low_ms), then(high_ms)], [], 0);
      this.ctx.globalAlpha = 0.2;
      this.ctx.fill();
      this.ctx.lineWidth = 1.5 * this.ratio;
      this.line([now, then(at_ms)], [5, 3], 1);
    });
  }

  picture(image, step) {
    const [left, right] = [this.x(-step / 2), this.x((image.width - 0.5) * step)];
    const perPixel = Math.ceil(image.width / (right - left));
    this.within("black", () => {
      this.ctx.imageSmoothingEnabled = false;
      for (let i = 0; i < perPixel; i++) { // each pixel takes its brightest line, so that none is lost
        this.ctx.drawImage(image, left + i / perPixel, this.top, right - left, this.height);
        this.ctx.globalCompositeOperation = "lighten";
      }
    });
  }
}

// A waterfall's bytes, and a canvas of them with the first row at the bottom.
function unpackRows({ ts, lines, shades, palette }) {
  const text = atob(shades), bytes = new Uint8Array(text.length), pixels = new ImageData(lines, ts.length);
  for (let i = 0; i < text.length; i++) {
    const shade = 3 * (bytes[i] = text.charCodeAt(i));
    const at = 4 * ((ts.length - 1 - Math.floor(i / lines)) * lines + (i % lines));
    for (let hue = 0; hue < 3; hue++) pixels.data[at + hue] = palette[shade + hue];
    pixels.data[at + 3] = 255;
  }
  const image = element("canvas", { width: lines, height: ts.length });
  image.getContext("2d").putImageData(pixels, 0, 0);
  return { bytes, image };
}
