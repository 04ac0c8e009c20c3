// Whose targets the chart shows: a typical voice, chosen or guessed from pitch, or a saved profile.

import { request } from "./connection.js";
import { byId, element, setText } from "./dom.js";
import { median } from "./history.js";

const AUTOMATIC = "automatic";
const CHOICE_KEY = "sonant-voice";
const PITCH_RANGES = { man: [0, 170], woman: [170, 235], child: [235, Infinity] };
// The pitch must leave a range by this factor before the chart changes under the speaker.
const HYSTERESIS = 1.08;
const PITCH_ROWS = [20, 1000];

export class Voices {
  keywords = {};
  corners = [];
  #choices = new Map();
  #guessed = "woman";
  #pitches = [];
  #select = byId("voice");

  constructor(onChange) {
    this.onChange = onChange;
    this.#select.onchange = () => this.#choose(this.#select.value);
    byId("forget").onclick = () => this.#forget();
  }

  get targets() {
    return this.#choices.get(this.#select.value === AUTOMATIC ? `typical:${this.#guessed}` : this.#select.value);
  }

  /** Fetch the voices, and select the named profile, or else this tab's last choice. */
  async load(profile) {
    const { keywords, corners, typical, profiles, problems } = await request("GET", "voices");
    Object.assign(this, { keywords, corners });
    const groups = {
      Typical: Object.entries(typical).map(([name, targets]) => [`typical:${name}`, `A typical ${name}`, targets]),
      Calibrated: profiles.map(({ name, targets }) => [`profile:${name}`, name, targets]),
    };
    this.#choices = new Map(Object.values(groups).flat().map(([value, , targets]) => [value, targets]));
    this.#select.replaceChildren(new Option("", AUTOMATIC));
    for (const [label, voices] of Object.entries(groups).filter(([, voices]) => voices.length)) {
      const options = voices.map(([value, text]) => new Option(text, value));
      this.#select.append(Object.assign(element("optgroup", ...options), { label }));
    }
    setText(byId("voice-problems"), problems.join(" "));
    this.#guess(this.#guessed);
    this.#choose(profile ? `profile:${profile}` : sessionStorage.getItem(CHOICE_KEY));
  }

  /** Take new rows of time and F0. While `practising`, a guess that has been made stands. */
  hear(rows, practising) {
    const [fewest, most] = PITCH_ROWS;
    const voiced = rows.map(([, f0]) => f0).filter(Boolean);
    const settled = this.#pitches.length >= fewest;
    if (!voiced.length || (practising && settled)) return;
    this.#pitches = [...this.#pitches, ...voiced].slice(-most);
    if (this.#pitches.length < fewest) return;
    const pitch = median(this.#pitches);
    const within = ([low, high], slack) => pitch >= low / slack && pitch < high * slack;
    if (settled && within(PITCH_RANGES[this.#guessed], HYSTERESIS)) return;
    this.#guess(Object.keys(PITCH_RANGES).find((voice) => within(PITCH_RANGES[voice], 1)));
  }

  #guess(voice) {
    this.#guessed = voice;
    const automatic = this.#select.options[0];
    if (automatic) setText(automatic, this.#pitches.length ? `By pitch: ${voice}` : "By pitch");
  }

  #choose(value) {
    this.#select.value = this.#choices.has(value) ? value : AUTOMATIC;
    sessionStorage.setItem(CHOICE_KEY, this.#select.value);
    byId("forget").hidden = !this.#select.value.startsWith("profile:");
    this.onChange();
  }

  async #forget() {
    const name = this.#select.selectedOptions[0].textContent;
    if (!confirm(`Delete the profile “${name}”?`)) return;
    try {
      await request("DELETE", "voices", { name });
      await this.load();
      this.#select.focus();
    } catch (error) {
      setText(byId("voice-problems"), error.message);
    }
  }
}
