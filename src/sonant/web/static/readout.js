// The large label with its confidence, the present pitch and formants, and the last decisions.

import { byId, element, setText } from "./dom.js";

const LINGER_S = 2.5;
// A running guess must last this long to displace the one before, or consonants would make it flicker.
const SETTLE_S = 0.1;
const FIGURES_EVERY_S = 0.15;
const LISTED = 9;
const SMALLEST_SCALE = 0.15;

const name = ({ label, confidence }) => label || (confidence === null ? "speech" : "?");

export class Readout {
  /** A word for each label that has one. */
  keywords = new Map();
  #guess = null;
  #confirmedAt = 0;
  #listed = 0;
  #decidedAt = -Infinity;
  #figuresAt = -Infinity;

  reset() {
    this.#listed = 0;
    this.#decidedAt = this.#figuresAt = -Infinity;
    byId("decisions").replaceChildren();
  }

  draw(history, guess) {
    const fresh = history.decisions.filter(({ number }) => number > this.#listed);
    // A page that has just opened is told of decisions that may be long past.
    if (fresh.length && (this.#listed || history.time - fresh.at(-1).time < LINGER_S)) {
      this.#decidedAt = history.time;
    }
    this.#list(fresh);
    const lingering = history.time - this.#decidedAt < LINGER_S ? history.decisions.at(-1) : null;
    const continues = guess && guess.number === this.#guess?.number && this.#guess.label;
    if (!continues || guess.label === this.#guess.label || history.time - this.#confirmedAt > SETTLE_S) {
      this.#guess = guess;
      this.#confirmedAt = history.time;
    }
    this.#verdict(this.#guess ?? lingering, Boolean(this.#guess), history.paused);
    this.#figures(history);
  }

  #list(fresh) {
    const list = byId("decisions");
    for (const decision of fresh) {
      list.prepend(element("li", name(decision)));
      this.#listed = decision.number;
    }
    while (list.children.length > LISTED) list.lastChild.remove();
  }

  #verdict(decision, running, paused) {
    const label = byId("label");
    // Most words start with a sound that no guess fits, which is not worth a question mark.
    const text = !decision ? "" : running ? decision.label : name(decision);
    if (label.textContent !== text) fitText(label, text);
    label.classList.toggle("running", running);
    setText(byId("confidence"), decision?.label && decision.confidence !== null ? percent(decision) : "");
    setText(byId("verdict-state"), decision ? (running ? "Hearing…" : "Heard") : paused ? "" : "Listening");
    setText(byId("verdict-note"), text ? this.#note(decision) : "");
  }

  #note({ label, best, note }) {
    if (!label && best) return `Not sure. Closest: ${best}`;
    return note || (this.keywords.has(label) ? `as in “${this.keywords.get(label)}”` : "");
  }

  #figures(history) {
    const [f1, f2] = history.latest(history.voice)?.place ?? [];
    const figures = { f0: history.latest(history.pitch)?.f0, f1, f2 };
    // Digits that change thirty times a second cannot be read.
    const due = history.time - this.#figuresAt >= FIGURES_EVERY_S;
    if (due) this.#figuresAt = history.time;
    for (const [id, hertz] of Object.entries(figures)) {
      if (!hertz) setText(byId(id), "–");
      else if (due || byId(id).textContent === "–") setText(byId(id), hertz.toFixed(0));
    }
  }
}

/** As large as the style sheet allows, or as the width does. */
function fitText(target, text) {
  target.textContent = text;
  target.style.setProperty("--scale", 1);
  target.style.setProperty("--scale", Math.max(SMALLEST_SCALE, target.clientWidth / target.scrollWidth));
}

function percent({ confidence }) {
  return `${Math.round(100 * confidence)}%`;
}
