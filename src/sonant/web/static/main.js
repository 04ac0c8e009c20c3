// Joins the stream to the panels. Updates are taken as they come, and drawn once a screen refresh.

import { Calibration } from "./calibration.js";
import { Chart } from "./chart.js";
import { connect } from "./connection.js";
import { byId, setText } from "./dom.js";
import { Graph } from "./graph.js";
import { Harmonics } from "./harmonics.js";
import { History } from "./history.js";
import { drawLevel } from "./level.js";
import { Practice } from "./practice.js";
import { Readout } from "./readout.js";
import { Spectrogram } from "./spectrogram.js";
import { Values } from "./values.js";
import { Voices } from "./voices.js";

const STALLED_MS = 1500;
const OUTCOMES = {
  finished: "Finished. Waiting for the next run",
  failed: "The run failed. The terminal gives the cause",
  lost: "Reconnecting…",
};

const voices = new Voices(redraw);
const practice = new Practice(redraw);
const calibration = new Calibration(voices);
const chart = new Chart();
const readout = new Readout();
const values = new Values();
const spectrogram = new Spectrogram();
const harmonics = new Harmonics();
const graph = new Graph();

let scene = null;
let history = new History();
let vowels = [];
// The last update, or null while no sound is coming.
let present = null;
let drawing = false;
let stall = 0;

async function onScene(given) {
  scene = given;
  history = new History();
  document.title = `Sonant: ${scene.name}`;
  setText(byId("name"), scene.name.split(/[/\\]/).at(-1));
  for (const part of document.querySelectorAll("[data-needs]")) {
    part.hidden = !part.dataset.needs.split(" ").some((need) => scene.has[need]);
  }
  document.querySelector("main").hidden = byId("graph-card").hidden = false;
  // Beside a chart there is no room for the figures, so they go under the first screen.
  if (scene.has.chart) byId("graph-card").before(byId("values-card"));
  else document.querySelector(".upper").append(byId("values-card"));
  values.reset(scene.values);
  spectrogram.reset(scene);
  graph.reset(scene);
  readout.reset();
  pause("Starting…");

  try {
    await voices.load();
  } catch (error) {
    return setText(byId("voice-problems"), error.message);
  }
  // A model of some of these vowels shows only those. With any other labels, all of them are landmarks.
  const all = Object.keys(voices.keywords);
  const known = scene.labels.length && scene.labels.every((label) => all.includes(label));
  vowels = known ? all.filter((vowel) => scene.labels.includes(vowel)) : all;
  readout.keywords = new Map(known && scene.labels.length === all.length ? Object.entries(voices.keywords) : []);
  practice.reset(vowels, voices.keywords);
}

function onUpdate(update) {
  present = update;
  const rows = history.add(update);
  voices.hear(update.pitch, Boolean(practice.goal));
  practice.add(rows, voices.targets);
  calibration.add(update.time, rows);
  if (update.spectrogram) spectrogram.add(update.spectrogram);
  if (update.flows) graph.draw(update.flows);
  setStatus("Live");
  clearTimeout(stall);
  stall = setTimeout(pause, STALLED_MS, "No sound is arriving");
  redraw();
}

function onClose(outcome) {
  calibration.interrupt();
  pause(OUTCOMES[outcome]);
}

function pause(status) {
  present = null;
  clearTimeout(stall);
  history.paused = true;
  practice.pause();
  setStatus(status);
  redraw();
}

function setStatus(status) {
  setText(byId("status"), status);
  document.body.classList.toggle("live", Boolean(present));
}

function redraw() {
  if (drawing || !scene) return;
  drawing = true;
  requestAnimationFrame(() => {
    drawing = false;
    drawLevel(scene.level, present?.level ?? { db: scene.level.floor });
    chart.draw({ history, targets: voices.targets, vowels, goal: practice.goal, reached: practice.reached });
    readout.draw(history, present?.guess);
    practice.draw();
    spectrogram.draw(history);
    harmonics.draw(present?.harmonics ?? null);
    if (present) values.draw(present.time, present.values);
  });
}

connect({ onScene, onUpdate, onClose });
