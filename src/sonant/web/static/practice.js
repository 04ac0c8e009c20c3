// Aiming at a vowel: how near the voice is, which way to move, and how long it has stayed.

import { REGION } from "./chart.js";
import { byId, clamp, element, setBar, setText } from "./dom.js";

// A lapse this short does not end a hold.
const LAPSE_S = 0.15;
// In radii of a region, where nearness reaches zero.
const FAR = 6;
const HINT_EVERY_S = 0.6;
const HINTS = [
  ["Open your mouth more", "Close your mouth a little"],
  ["Tongue further forward", "Tongue further back"],
];

export class Practice {
  goal = null;
  #offsets = null;
  #hold = null;
  #best = 0;
  #time = 0;
  #hintedAt = -Infinity;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get reached() {
    return Boolean(this.#offsets) && Math.hypot(...this.#offsets) <= 1;
  }

  reset(vowels, keywords) {
    const buttons = vowels.map((vowel) => {
      const button = element("button", vowel, element("small", keywords[vowel]));
      button.value = vowel;
      button.setAttribute("aria-label", `${vowel} as in ${keywords[vowel]}`);
      button.onclick = () => this.#choose(vowel === this.goal ? null : vowel);
      return button;
    });
    byId("targets").replaceChildren(...buttons);
    this.#choose(vowels.includes(this.goal) ? this.goal : null);
  }

  /** Take new rows of the history's `voice`. */
  add(rows, targets) {
    for (const { time, place } of this.goal ? rows : []) {
      this.#time = time;
      this.#offsets = place?.map((hertz, n) => Math.log(hertz / targets[this.goal][n]) / REGION[n]);
      if (!this.reached) continue;
      const from = time - this.#hold?.to <= LAPSE_S ? this.#hold.from : time;
      this.#hold = { from, to: time };
      this.#best = Math.max(this.#best, time - from);
    }
  }

  /** The sound has stopped coming. */
  pause() {
    this.#offsets = null;
  }

  draw() {
    const nearness = this.#offsets ? clamp((FAR - Math.hypot(...this.#offsets)) / (FAR - 1), 0, 1) : 0;
    setBar(byId("nearness"), nearness);
    setText(byId("nearness-text"), this.#offsets ? `${Math.floor(100 * nearness)}%` : "–");
    setText(byId("held"), this.#seconds(this.#hold ? this.#hold.to - this.#hold.from : 0));
    setText(byId("best"), this.#seconds(this.#best));
    const wasReached = byId("practice").classList.contains("reached");
    byId("practice").classList.toggle("reached", this.reached);
    if (!this.#offsets || this.reached !== wasReached || this.#time - this.#hintedAt > HINT_EVERY_S) {
      this.#hintedAt = this.#offsets ? this.#time : -Infinity;
      setText(byId("hint"), this.#hint());
    }
  }

  #seconds(seconds) {
    return this.goal ? `${seconds.toFixed(1)} s` : "–";
  }

  #hint() {
    if (!this.goal) return "Pick a vowel to aim at";
    if (!this.#offsets) return "Say it, and hold it";
    if (this.reached) return "✓ That’s it. Keep going";
    const worse = Number(Math.abs(this.#offsets[1]) > Math.abs(this.#offsets[0]));
    return HINTS[worse][Number(this.#offsets[worse] > 0)];
  }

  #choose(vowel) {
    this.goal = vowel;
    this.#offsets = this.#hold = null;
    this.#best = 0;
    for (const button of byId("targets").children) button.setAttribute("aria-pressed", button.value === vowel);
    this.onChange();
  }
}
