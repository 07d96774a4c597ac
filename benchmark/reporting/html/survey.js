"use strict";
const element = (id) => document.getElementById(id);
const study = JSON.parse(element("study").textContent);
const STORAGE = `survey-${study.survey}`;
const PAIRS = study.orders[0].length;
// A blank between pairs shows that the pair has changed, and keeps a double tap from answering two.
const BLANK_MS = 300;
// In CSS pixels: the page's margin and the gap between pictures, and a button with its gap.
const GAP = 8, BUTTON = 52;

let answers = stored();  // It is null until someone begins.
let shown = null;  // The pair on the screen. No choice is taken while it is null.
let turn = 0;

function complain(text) {
  element("problem").textContent = text;
  element("problem").hidden = false;
}

function stored() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE));
  } catch {
    return null;
  }
}

function update(changed) {
  answers = changed;
  try {
    localStorage.setItem(STORAGE, JSON.stringify(answers));
  } catch {
    complain("This browser does not let the page remember your answers. Do not close or reload it before you have saved them.");
  }
  show();
}

function begin() {
  const [order, ...name] = crypto.getRandomValues(new Uint32Array(3));
  const person = name.map((part) => part.toString(16).padStart(8, "0")).join("");
  update({survey: study.survey, person, order: order % study.orders.length, choices: [], revision: 0});
}

function choose(side) {
  if (shown) update({...answers, choices: [...answers.choices, side], revision: answers.revision + 1});
}

function back() {
  if (answers?.choices.length) update({...answers, choices: answers.choices.slice(0, -1)});
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(answers)], {type: "application/json"}));
  link.download = `answers-${answers.person}.json`;
  link.click();
}

function showSection(id) {
  for (const section of document.querySelectorAll("section")) {
    const appears = section.id === id && section.hidden;
    section.hidden = section.id !== id;
    if (appears) section.querySelector("h1").focus();
  }
}

async function show() {
  const ownTurn = ++turn;
  shown = null;
  element("pair").classList.add("waiting");
  if (!answers) return showSection("welcome");
  const done = answers.choices.length;
  if (done >= PAIRS) {
    element("text").value = JSON.stringify(answers);
    return showSection("end");
  }
  showSection("trial");
  element("progress").textContent = `${done + 1} of ${PAIRS}`;
  element("back").disabled = !done;
  const [scene, ...places] = study.orders[answers.order][done];
  const sheet = new Image();
  sheet.src = study.sheets[scene];
  try {
    await Promise.all([sheet.decode(), new Promise((resolve) => setTimeout(resolve, BLANK_MS))]);
  } catch {
    return complain("The pictures could not be shown. Please reload the page.");
  }
  if (ownTurn !== turn) return;
  shown = {sheet, places};
  draw();
  element("pair").classList.remove("waiting");
}

// Each pixel of a picture becomes a whole number of the screen's own pixels, so that nothing is blended or dropped.
// A picture that does not fit is scrolled.
function draw() {
  if (!shown) return;
  const width = shown.sheet.naturalWidth / study.places, height = shown.sheet.naturalHeight;
  const across = document.documentElement.clientWidth - 2 * GAP;
  const down = document.documentElement.clientHeight - (element("pair").getBoundingClientRect().top + scrollY) - GAP;
  const fitting = (room, pixels) => Math.floor(room * devicePixelRatio / pixels);
  // A low window scrolls, rather than making the pictures too small to judge.
  const zoomWithin = (wide, high) =>
    Math.min(fitting(wide, width), Math.max(fitting(high, height), Math.round(devicePixelRatio)));
  const beside = zoomWithin((across - GAP) / 2, down - BUTTON), stacked = zoomWithin(across - BUTTON, (down - GAP) / 2);
  const zoom = Math.max(beside, stacked, 1);
  element("pair").classList.toggle("stacked", stacked > beside || !beside);
  document.querySelectorAll("canvas").forEach((canvas, side) => {
    canvas.width = width * zoom;
    canvas.height = height * zoom;
    canvas.style.width = `${canvas.width / devicePixelRatio}px`;
    canvas.style.height = `${canvas.height / devicePixelRatio}px`;
    const context = canvas.getContext("2d");
    context.imageSmoothingEnabled = false;
    context.drawImage(shown.sheet, shown.places[side] * width, 0, width, height, 0, 0, canvas.width, canvas.height);
  });
}

element("begin").onclick = begin;
element("A").onclick = () => choose("A");
element("B").onclick = () => choose("B");
element("back").onclick = element("revise").onclick = back;
element("save").onclick = save;
element("next-person").onclick = () => {
  if (confirm("This clears the answers from this browser. Have they been saved?")) update(null);
};
addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || element("trial").hidden) return;
  const side = {a: "A", arrowleft: "A", b: "B", arrowright: "B"}[event.key.toLowerCase()];
  if (side || event.key === "Backspace" || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (event.repeat) return;  // A key that is held down must not answer pairs unseen.
  if (side) choose(side);
  if (event.key === "Backspace") back();
});
addEventListener("resize", draw);
// The same study may be open in another tab.
addEventListener("storage", (event) => {
  if (event.key !== STORAGE) return;
  answers = stored();
  show();
});
show();
