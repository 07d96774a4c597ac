"use strict";
const element = (id) => document.getElementById(id);
const study = JSON.parse(element("study").textContent);
const STORAGE = `survey-${study.survey}-`;
const PAIRS = study.orders[0].length;
// A blank between pairs shows that the pair has changed, and keeps a double tap from answering two.
const BLANK_MS = 300;
// In CSS pixels: the page's margin and the gap between pictures, and a button with its gap.
const GAP = 8, BUTTON = 52;

// Everyone who has begun in this browser, as {answers, begun, isSaved}. Nobody's answers are ever deleted.
const sittings = new Map();
let person = null;  // Whose turn it is in this tab.
let shown = null;  // The pair on the screen. No choice is taken while it is null.
let turn = 0;

const ownAnswers = () => sittings.get(person)?.answers;
// The spaces let a mail program wrap the text without breaking it.
const asText = (answers) => JSON.stringify(answers).replace(/,/g, ", ");

function complain(text) {
  element("problem").textContent = text;
  element("problem").hidden = false;
}

function learn(sitting) {
  const {survey, person: name, revision} = sitting.answers;
  if (survey === study.survey && revision >= (sittings.get(name)?.answers.revision ?? 0)) sittings.set(name, sitting);
}

function readStorage() {
  try {
    for (const key of Object.keys(localStorage)) {
      if (key.startsWith(STORAGE)) learn(JSON.parse(localStorage.getItem(key)));
    }
  } catch {
    // A browser that refuses storage is complained of when there is something to store.
  }
}

// A tab's history outlasts a reload even where storage is refused, and a new tab does not inherit it.
function turnTo(name) {
  person = name;
  show();
  history.replaceState({person, sittings: [...sittings.values()]}, "");
}

function store(sitting) {
  learn(sitting);
  try {
    localStorage.setItem(STORAGE + sitting.answers.person, JSON.stringify(sitting));
  } catch {
    complain("This browser will forget your answers when the page is closed. Keep it open until you have saved them.");
  }
  turnTo(sitting.answers.person);
}

function begin() {
  const [order, ...parts] = crypto.getRandomValues(new Uint32Array(3));
  const name = parts.map((part) => part.toString(16).padStart(8, "0")).join("");
  const answers = {survey: study.survey, person: name, order: order % study.orders.length, choices: [], revision: 0};
  store({answers, begun: Date.now(), isSaved: false});
}

function revise(choices) {
  const sitting = sittings.get(person);
  store({...sitting, answers: {...sitting.answers, choices, revision: sitting.answers.revision + 1}, isSaved: false});
}

function choose(side) {
  if (shown) revise([...ownAnswers().choices, side]);
}

function back() {
  if (ownAnswers().choices.length) revise(ownAnswers().choices.slice(0, -1));
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([asText(ownAnswers())], {type: "application/json"}));
  link.download = `answers-${person}.json`;
  link.click();
  store({...sittings.get(person), isSaved: true});
}

// The same study may have gone on in another tab.
function catchUp() {
  const before = ownAnswers()?.revision;
  readStorage();
  if (!ownAnswers() || ownAnswers().revision !== before) show();
}

function showSection(id) {
  for (const section of document.querySelectorAll("section")) {
    const appears = section.id === id && section.hidden;
    section.hidden = section.id !== id;
    if (appears) section.querySelector("h1").focus();
  }
}

function buttonFor({answers, begun}) {
  const button = document.createElement("button");
  const when = new Date(begun).toLocaleString("en", {dateStyle: "medium", timeStyle: "short"});
  button.textContent = `Go on from ${answers.choices.length} of ${PAIRS} answered (begun ${when})`;
  button.onclick = () => turnTo(answers.person);
  return button;
}

function showWelcome() {
  const latestFirst = [...sittings.values()].sort((one, other) => other.begun - one.begun);
  for (const [id, isSaved] of [["unsaved", false], ["saved", true]]) {
    const buttons = latestFirst.filter((sitting) => sitting.isSaved === isSaved).map(buttonFor);
    element(id).hidden = !buttons.length;
    element(id).querySelector("div").replaceChildren(...buttons);
  }
  element("begin").textContent = sittings.size ? "Begin as a new person" : "Begin";
  showSection("welcome");
}

async function show() {
  const ownTurn = ++turn, answers = ownAnswers();
  shown = null;
  element("pair").classList.add("waiting");
  if (!answers) return showWelcome();
  const done = answers.choices.length;
  if (done >= PAIRS) {
    element("text").value = asText(answers);
    element("file").textContent = sittings.get(person).isSaved ? `Look for answers-${person}.json in your downloads.` : "";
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
element("pause").onclick = element("next-person").onclick = () => turnTo(null);
addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || element("trial").hidden) return;
  // Where the pictures are wider than the window, the arrows are needed to scroll.
  const isTooWide = document.documentElement.scrollWidth > document.documentElement.clientWidth;
  const side = {a: "A", b: "B", ...(isTooWide ? {} : {arrowleft: "A", arrowright: "B"})}[event.key.toLowerCase()];
  if (side || event.key === "Backspace" || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (event.repeat) return;  // A key that is held down must not answer pairs unseen.
  if (side) choose(side);
  if (event.key === "Backspace") back();
});
addEventListener("resize", draw);
addEventListener("storage", catchUp);
addEventListener("pageshow", catchUp);  // A page that the browser had put away has missed the events of storage.
history.state?.sittings.forEach(learn);
person = history.state?.person;
readStorage();
show();
