// Fifteen seconds on the three corner vowels, saved as a profile. It is timed by the sound, not the clock.

import { request } from "./connection.js";
import { byId, element, setBar, setText } from "./dom.js";
import { median } from "./history.js";

const VOWEL_S = 5;
// The start of each turn is not used: the speaker may still be holding the vowel before.
const READY_S = 1.5;
const FEWEST_ROWS = 25;
const NAME_TAKEN = 409;

export class Calibration {
  #dialog = byId("calibration");
  #voices;
  #heard = null;
  #began = null;
  #corners = null;

  constructor(voices) {
    this.#voices = voices;
    byId("calibrate").onclick = () => this.#open();
    byId("begin").onclick = () => this.#begin();
    byId("cancel").onclick = () => this.#dialog.close();
    byId("replace").onclick = () => this.#save(true);
    byId("profile-name").oninput = () => this.#complain("");
    byId("naming").onsubmit = (event) => {
      event.preventDefault();
      this.#save(false);
    };
    this.#dialog.onclose = () => (this.#heard = null);
  }

  /** Take the run's time and the new rows of the history's `voice`. */
  add(time, rows) {
    if (!this.#heard) return;
    this.#began ??= time;
    const { corners, keywords } = this.#voices;
    const turnAt = (moment) => [Math.floor((moment - this.#began) / VOWEL_S), (moment - this.#began) % VOWEL_S];
    for (const row of rows) {
      const [turn, into] = turnAt(row.time);
      if (row.place && into >= READY_S) this.#heard[turn]?.push(row.place);
    }
    const [turn, into] = turnAt(time);
    if (turn >= corners.length) return void this.#finish();
    setText(byId("instruction"), into < READY_S ? "Get ready" : "Say it, and hold it");
    setText(byId("prompt"), corners[turn]);
    setText(byId("keyword"), `as in “${keywords[corners[turn]]}”`);
    if (rows.length) byId("prompt").classList.toggle("heard", into >= READY_S && Boolean(rows.at(-1).place));
    setBar(byId("progress"), (time - this.#began) / (VOWEL_S * corners.length));
  }

  interrupt() {
    if (this.#heard) this.#restart("The run stopped before the calibration was done.");
  }

  #open() {
    const { corners, keywords } = this.#voices;
    const items = corners.map((vowel) => element("li", element("strong", vowel), `as in “${keywords[vowel]}”`));
    byId("corners").replaceChildren(...items);
    byId("profile-name").value = "";
    this.#restart("");
    this.#dialog.showModal();
  }

  #restart(problem) {
    this.#heard = null;
    this.#step("intro", "begin");
    this.#complain(problem);
  }

  #begin() {
    this.#heard = this.#voices.corners.map(() => []);
    this.#began = null;
    setText(byId("instruction"), "Waiting for sound");
    for (const id of ["prompt", "keyword"]) setText(byId(id), "");
    setBar(byId("progress"), 0);
    this.#step("listen", "cancel");
  }

  async #finish() {
    const { corners, keywords } = this.#voices;
    const heard = this.#heard;
    this.#heard = null;
    const missing = corners.find((_, turn) => heard[turn].length < FEWEST_ROWS);
    if (missing) {
      return this.#restart(`The vowel in “${keywords[missing]}” was not heard clearly. Come closer and try again.`);
    }
    const middle = (places) => [0, 1].map((n) => Math.round(median(places.map((place) => place[n]))));
    this.#corners = Object.fromEntries(corners.map((vowel, turn) => [vowel, middle(heard[turn])]));
    try {
      await request("POST", "voices/fit", { corners: this.#corners });
      this.#step("name", "profile-name");
    } catch (error) {
      this.#restart(error.message);
    }
  }

  async #save(replace) {
    try {
      const name = byId("profile-name").value;
      const saved = await request("POST", "voices", { name, corners: this.#corners, replace });
      await this.#voices.load(saved.name);
      this.#dialog.close();
    } catch (error) {
      this.#complain(error.message, error.status === NAME_TAKEN);
    }
  }

  #step(step, focus) {
    for (const part of this.#dialog.querySelectorAll("[data-step]")) part.hidden = part.dataset.step !== step;
    this.#complain("");
    byId(focus).focus();
  }

  #complain(problem, replaceable = false) {
    setText(byId("calibration-problem"), problem);
    byId("replace").hidden = !replaceable;
  }
}
