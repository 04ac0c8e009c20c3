// The large label with its confidence, the present pitch and formants, and the last decisions.

import { byId, element, setText } from "./dom.js";

const LINGER_S = 2.5;
const FIGURES_EVERY_S = 0.15;
const LISTED = 9;

const letters = new Intl.Segmenter();
const name = ({ label, confidence }) => label || (confidence === null ? "speech" : "?");

export class Readout {
  /** A word for each label that has one. */
  keywords = new Map();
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
    this.#verdict(guess ?? lingering, Boolean(guess));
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

  #verdict(decision, running) {
    const label = byId("label");
    const text = decision ? name(decision) : "";
    setText(label, text);
    label.classList.toggle("running", running);
    label.style.setProperty("--shrink", Math.min(6, Math.max(1, [...letters.segment(text)].length / 2.2)));
    setText(byId("confidence"), decision?.label && decision.confidence !== null ? percent(decision) : "");
    setText(byId("verdict-note"), decision ? this.#note(decision, running) : history.paused ? "" : "Listening");
  }

  #note({ label, best, note }, running) {
    if (!label) return best ? `Not sure. Closest: ${best}` : note;
    const keyword = this.keywords.get(label);
    return [note || (keyword && `as in “${keyword}”`), running && "so far"].filter(Boolean).join(", ");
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

function percent({ confidence }) {
  return `${Math.round(100 * confidence)}%`;
}
