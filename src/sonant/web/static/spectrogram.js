// The scrolling spectrogram, with the pitch and formant tracks and the decisions above it.

import { byId } from "./dom.js";
import { KEPT_S } from "./history.js";
import { Surface } from "./surface.js";

const COLUMNS = 640;
const DOT_EVERY_S = 0.03;
const PITCH_RANGE = [50, 1100];
const PITCH_TICKS = [100, 200, 400, 800];

export class Spectrogram {
  #surface = new Surface(byId("spectrogram"), () => this.draw(this.#history));
  #history = null;
  #scene = null;
  // A ring of columns. Only opacity is kept, so that it can be tinted in either theme.
  #ring = new OffscreenCanvas(COLUMNS, 1);
  #next = null;
  #step = 0;

  reset(scene) {
    this.#scene = scene;
    this.#ring = new OffscreenCanvas(COLUMNS, scene.spectrogram.bands);
    this.#next = null;
  }

  add({ start, step, shades }) {
    const { height } = this.#ring;
    const pen = this.#ring.getContext("2d");
    const bytes = atob(shades);
    const image = new ImageData(1, height);
    const first = Math.round(start / step);
    for (let missed = Math.max(this.#next ?? first, first - COLUMNS); missed < first; missed++) {
      pen.clearRect(missed % COLUMNS, 0, 1, height);
    }
    for (let column = 0; column < bytes.length / height; column++) {
      for (let band = 0; band < height; band++) {
        const shade = bytes.charCodeAt(column * height + band) / 255;
        image.data[4 * (height - band) - 1] = 215 * shade ** 1.6;
      }
      pen.putImageData(image, (first + column) % COLUMNS, 0);
    }
    this.#next = first + bytes.length / height;
    this.#step = step;
  }

  draw(history) {
    this.#history = history;
    const surface = this.#surface;
    if (!history || !surface.width) return;
    const { has, spectrogram } = this.#scene;
    const box = surface.inset(has.decisions ? 1.3 : 0.5, has.pitch ? 3.9 : 0.1, 0.2, 3);
    const x = (time) => box.right - (box.width * (history.time - time)) / KEPT_S;
    const y = (hertz) => box.bottom - (box.height * hertz) / spectrogram.top;
    const [low, high] = PITCH_RANGE;
    const pitchY = (hertz) => box.bottom - (box.height * Math.log(hertz / low)) / Math.log(high / low);

    surface.clear();
    surface.pen.save();
    surface.pen.beginPath();
    surface.pen.rect(box.left, box.top, box.width, box.height);
    surface.pen.clip();
    this.#shades(box, x);
    this.#formants(history.voice, x, y);
    this.#pitch(history.pitch, x, pitchY);
    surface.pen.restore();

    surface.paint((pen) => pen.rect(box.left, box.top, box.width, box.height), { colour: "line", width: 1 });
    const spacing = spectrogram.top > 8000 ? 4000 : spectrogram.top > 5000 ? 2000 : 1000;
    for (let hertz = spacing; hertz < spectrogram.top; hertz += spacing) {
      surface.text(`${hertz / 1000} kHz`, box.left - 0.4 * surface.rem, y(hertz), { align: "right", size: 0.8 });
    }
    for (const hertz of has.pitch ? PITCH_TICKS : []) {
      const style = { align: "left", colour: "blue", size: 0.8 };
      surface.text(`${hertz} Hz`, box.right + 0.5 * surface.rem, pitchY(hertz), style);
    }
    this.#decisions(history.decisions, box, x);
  }

  #shades(box, x) {
    if (this.#next === null) return;
    const { pen, colours } = this.#surface;
    const width = x(COLUMNS * this.#step) - x(0);
    const seam = x((this.#next - (this.#next % COLUMNS)) * this.#step);
    pen.drawImage(this.#ring, Math.round(seam) - width, box.top, width, box.height);
    pen.drawImage(this.#ring, Math.round(seam), box.top, width, box.height);
    // Past the newest column the ring still holds the oldest.
    pen.clearRect(x(this.#next * this.#step) - 1, box.top, width, box.height);
    pen.globalCompositeOperation = "source-in";
    pen.fillStyle = colours.ink;
    pen.fillRect(box.left, box.top, box.width, box.height);
    pen.globalCompositeOperation = "source-over";
  }

  #formants(rows, x, y) {
    const slot = (time) => Math.floor(time / DOT_EVERY_S);
    const points = rows
      .filter(({ reliable, time }, n) => reliable && slot(time) !== slot(rows[n - 1]?.time))
      .flatMap(({ time, formants }) => formants.filter(Boolean).map((hertz) => [x(time), y(hertz)]));
    const dots = (radius) => (pen) => {
      for (const [across, down] of points) {
        pen.moveTo(across + radius, down);
        pen.arc(across, down, radius, 0, 2 * Math.PI);
      }
    };
    this.#surface.paint(dots(0.11 * this.#surface.rem), { colour: "voice" });
  }

  #pitch(rows, x, y) {
    const trace = (pen) =>
      rows.forEach(({ time, f0 }, n) => {
        const joined = rows[n - 1]?.f0 && time - rows[n - 1].time < 0.1;
        if (f0) pen[joined ? "lineTo" : "moveTo"](x(time), y(f0));
      });
    this.#surface.paint(trace, { colour: "card", width: 6 });
    this.#surface.paint(trace, { colour: "blue", width: 3 });
  }

  #decisions(decisions, box, x) {
    const surface = this.#surface;
    let free = box.left;
    for (const { time, label } of decisions) {
      const halfWidth = 0.3 * surface.rem * label.length;
      if (x(time) - halfWidth < free) continue;
      surface.text(label, x(time), box.top - 0.7 * surface.rem, { size: 1.05, colour: "ink", weight: 600 });
      free = x(time) + halfWidth;
    }
  }
}
