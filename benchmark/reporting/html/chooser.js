// Boxes for a paper's figure, in the target's pixels, and the style that asks for them.
const MOST_BOXES = 4, MOST_SCENES = 12;  // As in a figure's style.
const BOX_FIELDS = ["box-left", "box-top", "box-side"];
const added = [];
let choosing = null;  // The sample on show, with its pictures.
let isPinned = false;  // Whether the user has placed the box, so that the view no longer moves it.

const typedBox = () => BOX_FIELDS.map((id) => $(id).valueAsNumber);
const targetSize = () => choosing.sample.size.map((length) => choosing.sample.scale * length);

function chooseOn(sample, whole, crop) {
  isPinned &&= sample === choosing?.sample;
  choosing = { sample, whole, crop };
}

function followView() {
  if (!choosing) return;
  if (isPinned) return previewBox();
  const { box, scale } = choosing.sample, side = scale * (box.right - box.left), half = 0.5 / view.zoom;
  setBox(scale * box.left + side * (view.x - half), scale * box.top + side * (view.y - half), side / view.zoom);
}

function centreBox(x, y) {
  const { box, scale } = choosing.sample, side = typedBox()[2] || scale * (box.right - box.left);
  isPinned = true;
  setBox(x - side / 2, y - side / 2, side);
}

function setBox(left, top, side) {
  const [height, width] = targetSize();
  side = Math.max(Math.round(Math.min(side, height, width)), 1);
  [left, top] = [[left, width], [top, height]].map(([at, length]) => Math.round(Math.min(Math.max(at, 0), length - side)));
  [left, top, side].forEach((value, index) => { $(BOX_FIELDS[index]).value = value; });
  previewBox();
}

// What was typed is never corrected, since the next number may make it right.
function boxProblem() {
  const [left, top, side] = typedBox(), [height, width] = targetSize(), { sample } = choosing;
  if (![left, top, side].every(Number.isInteger) || Math.min(left, top, side - 1) < 0) return "Give three whole numbers, with a side of at least 1.";
  if (left + side > width || top + side > height) return `The box leaves the image, which is ${width}×${height}.`;
  if (added.length && added[0].sample.scale !== sample.scale) return `A figure has one scale, and your boxes are at ×${added[0].sample.scale}.`;
  if (added.filter((box) => box.sample === sample).length >= MOST_BOXES) return `An image takes ${MOST_BOXES} boxes at most.`;
  if (new Set([sample, ...added.map((box) => box.sample)]).size > MOST_SCENES) return `A figure takes ${MOST_SCENES} images at most.`;
  return "";
}

function paintBox(canvas) {
  const [left, top, side] = typedBox(), [height, width] = targetSize(), { sample: { box, scale }, whole, crop } = choosing;
  const context = canvas.getContext("2d"), factor = canvas.width / side;
  context.reset();
  context.setTransform(factor, 0, 0, factor, -factor * left, -factor * top);
  if (whole) context.drawImage(whole, 0, 0, width, height);
  context.imageSmoothingEnabled = false;
  context.drawImage(crop, scale * box.left, scale * box.top, scale * (box.right - box.left), scale * (box.bottom - box.top));
}

function previewBox() {
  if (!choosing) return;
  const [left, top, side] = typedBox(), [height, width] = targetSize(), problem = boxProblem();
  const style = `top: ${(100 * top) / height}%; left: ${(100 * left) / width}%; height: ${(100 * side) / height}%; width: ${(100 * side) / width}%`;
  document.querySelector(".overview .chosen").style = $("chooser").open ? style : "display: none";
  $("box-problem").textContent = problem;
  $("add").disabled = Boolean(problem);
  $("follow").disabled = !isPinned;
  paintBox($("preview"));
}

function addBox() {
  const [left, top, side] = typedBox(), box = { sample: choosing.sample, place: [left, top, side, side] };
  const canvas = make("canvas", { width: 140, height: 140 }), remove = make("button", {}, "Remove");
  const card = make("div", {}, canvas, `${box.sample.image}: ${left}, ${top}, side ${side} `, remove);
  const changed = () => { writeStyle(); previewBox(); };
  remove.onclick = () => {
    added.splice(added.indexOf(box), 1);
    card.remove();
    changed();
    $("add").focus();
  };
  paintBox(canvas);
  added.push(box);
  $("boxes").append(card);
  changed();
}

function writeStyle() {
  const rows = [...$("shown-rows").querySelectorAll(":checked")].map((each) => each.value);
  const scenes = [...new Set(added.map((box) => box.sample))].map((sample) => (
    { image: sample.image, dataset: sample.dataset, boxes: added.filter((box) => box.sample === sample).map((box) => box.place) }));
  $("style").value = [
    "kind: crops",
    `scales: ${(added[0] ?? choosing).sample.scale}`,
    `rows: ${JSON.stringify(rows)}`,
    scenes.length ? "scenes:" : "",
    ...scenes.map((scene) => `  - ${JSON.stringify(scene)}`),
  ].join("\n");
}

function startChooser() {
  $("shown-rows").append(...data.cards.map(({ name, label }) => make("label", {}, make("input", { type: "checkbox", value: name, checked: "" }), label)));
  $("shown-rows").onchange = writeStyle;
  for (const id of BOX_FIELDS) $(id).oninput = () => { isPinned = true; previewBox(); };
  $("follow").onclick = () => { isPinned = false; followView(); };
  $("chooser").ontoggle = previewBox;
  $("add").onclick = addBox;
}
