// Every pane shows the same part of the same crop: `view` is their one zoom, and the centre in shares of a side.
const view = { zoom: 1, x: 0.5, y: 0.5 };
const KERNEL_ZOOM = 3;  // Screen pixels for each pixel of the output.
let layers = new Map(), showing = 0;

async function load(file) {
  if (!data.pictures[file]) return null;
  const image = Object.assign(new Image(), { src: data.pictures[file] });
  await image.decode();
  return image;
}

function pixels(image, width, height) {
  const context = make("canvas", { width, height }).getContext("2d");
  context.imageSmoothingEnabled = false;
  context.drawImage(image, 0, 0, width, height);
  return context.getImageData(0, 0, width, height);
}

function paint(canvas, key) {
  const { image, compared } = layers.get(key), target = layers.get("target")?.image;
  const [width, height] = [canvas.width, canvas.height] = [(target ?? image).width, (target ?? image).height];
  const shown = pixels(image, width, height);
  if ($("mode").value === "error" && compared && target) {
    const wanted = pixels(target, width, height).data, own = shown.data;
    for (let at = 0; at < own.length; at += 4) {
      const error = (4 * [0, 1, 2].reduce((sum, c) => sum + Math.abs(own[at + c] - wanted[at + c]), 0)) / 3;
      [own[at], own[at + 1], own[at + 2]] = [3 * error, 3 * error - 255, 3 * error - 510];
    }
  }
  canvas.getContext("2d").putImageData(shown, 0, 0);
}

function place() {
  const half = 0.5 / view.zoom;
  for (const axis of "xy") view[axis] = Math.min(Math.max(view[axis], half), 1 - half);
  const transform = `scale(${view.zoom}) translate(${100 * (half - view.x)}%, ${100 * (half - view.y)}%)`;
  for (const canvas of document.querySelectorAll(".pane canvas")) canvas.style.transform = transform;
  $("viewer").classList.toggle("zoomed", view.zoom > 1);
  followView();
}

function divide() {
  $("before").style.clipPath = `inset(0 ${100 - $("slider").value}% 0 0)`;
  $("divider").style.left = `${$("slider").value}%`;
}

function overview(sample) {
  const [height, width] = sample.size;
  const outline = (box, kind) => make("i", { class: kind, style: `top: ${(100 * box.top) / height}%; left: ${(100 * box.left) / width}%;
    height: ${(100 * (box.bottom - box.top)) / height}%; width: ${(100 * (box.right - box.left)) / width}%` });
  const picture = make("img", { src: data.pictures[sample.overview] ?? "data:,", alt: "" });
  picture.onclick = ({ offsetX, offsetY }) => {
    const unit = (sample.scale * width) / picture.clientWidth;
    centreBox(unit * offsetX, unit * offsetY);
  };
  const boxes = [outline(sample.box, ""), make("i", { class: "chosen" }), ...Object.values(sample.outlines).map((box) => outline(box, "outlined"))];
  return make("div", {}, make("div", { class: "overview" }, picture, ...boxes), ["The crop", ...Object.keys(sample.outlines)].join(" and "));
}

function redraw() {
  const sample = data.samples[$("sample").value];
  $("panes").replaceChildren(overview(sample), ...[...layers].map(([key, { label }]) => {
    const canvas = make("canvas");
    paint(canvas, key);
    return make("div", {}, make("div", { class: "pane" }, canvas), label);
  }));
  const [right, left] = $("compare").querySelectorAll("canvas");
  paint(left, $("left").value);
  paint(right, $("right").value);
  $("errors").hidden = $("mode").value !== "error";
  place();
}

function showFindings(sample) {
  const kernels = make("div", { class: "kernels" }), pictures = make("div", { class: "pictures" }), plots = make("div", { class: "plots" });
  for (const [name, found] of Object.entries(sample.findings)) {
    for (const [title, file] of Object.entries(found.pictures).filter(([, file]) => data.pictures[file])) {
      const image = make("img", { src: data.pictures[file], alt: title }), words = `${data.labels[name]}: ${title}. ${found.notes[title] ?? ""}`;
      if (!title.toLowerCase().includes("kernel")) {
        pictures.append(make("div", {}, image, words));
        continue;
      }
      image.onload = () => { image.width = image.naturalWidth * KERNEL_ZOOM * (found.output_pixels[title] ?? 1); };
      const ruler = make("div", { class: "ruler", style: `width: ${8 * KERNEL_ZOOM}px` });
      kernels.append(make("div", {}, make("div", { class: "scrolls" }, image), ruler, make("small", {}, "8 output pixels"), make("br"), words));
    }
    const lines = Object.entries(found.curves).map(([title, ys]) => [title, ys.map((y, n) => [n / (ys.length - 1 || 1), y])]);
    if (lines.length) drawLines(plots, data.labels[name], Object.fromEntries(lines), ...found.axes);
  }
  const any = kernels.childElementCount + pictures.childElementCount + plots.childElementCount;
  const meaning = "A kernel is the blur by which a method explains this input: the weight of each output pixel in one input pixel, " +
    "with rows down and columns across, from black (0) to white (its largest). All have one magnification.";
  $("findings").replaceChildren(...(any ? [make("h3", {}, "What the methods found in this input"), make("p", {}, kernels.childElementCount ? meaning : ""), kernels, pictures, plots] : []));
}

async function show(index, right) {
  const sample = data.samples[index], turn = ++showing, loaded = new Map();
  const label = (name) => data.labels[name] + (sample.transferred.includes(name) ? " (from another sensor)" : "");
  const listed = [
    ["input", "Input", sample.input],
    ...data.rows.map((name) => [name, label(name), sample.predictions[name], true]),
    ["target", "Target", sample.target],
    ["confidence", "Confidence", sample.confidence],
  ];
  for (const [key, label, file, compared] of listed) {
    const image = await load(file);
    if (image) loaded.set(key, { label, image, compared });
  }
  const whole = await load(sample.overview);
  if (turn !== showing) return;  // another image was chosen meanwhile
  layers = loaded;
  chooseOn(sample, whole, (layers.get("target") ?? layers.get("input")).image);
  $("sample").value = index;
  $("mode").disabled = !layers.has("target");  // Without a target there are no errors to show.
  if ($("mode").disabled) $("mode").value = "picture";
  const last = [...layers.keys()].filter((key) => layers.get(key).compared).at(-1) ?? "input";
  for (const [id, wanted, usual] of [["left", $("left").value, "input"], ["right", right ?? $("right").value, last]]) {
    $(id).replaceChildren(...[...layers].map(([value, { label }]) => make("option", { value }, label)));
    $(id).value = layers.has(wanted) ? wanted : usual;
  }
  redraw();
  showFindings(sample);
  writeStyle();
}

if (data.samples.length) {
  $("sample").append(...data.samples.map((each, value) => make("option", { value }, `${each.image} ×${each.scale}, ${each.dataset}`)));
  $("sample").onchange = () => show($("sample").value);
  $("mode").onchange = $("left").onchange = $("right").onchange = redraw;
  $("slider").oninput = divide;
  $("divider").onpointerdown = (event) => {
    event.preventDefault();
    $("divider").setPointerCapture(event.pointerId);
  };
  $("divider").onpointermove = (event) => {
    if (!$("divider").hasPointerCapture(event.pointerId)) return;
    event.stopPropagation();  // The pictures stay where they are.
    const { left, width } = $("compare").getBoundingClientRect();
    $("slider").value = (100 * (event.clientX - left)) / width;
    divide();
  };
  $("zoom").oninput = () => { view.zoom = +$("zoom").value; place(); };
  $("viewer").onpointermove = (event) => {
    const pane = event.target.closest(".pane");
    if (!pane || !event.buttons) return;
    view.x -= event.movementX / pane.clientWidth / view.zoom;
    view.y -= event.movementY / pane.clientHeight / view.zoom;
    place();
  };
  $("compare").onkeydown = (event) => {
    const [across, down, closer] = { ArrowLeft: [-1, 0, 0], ArrowRight: [1, 0, 0], ArrowUp: [0, -1, 0], ArrowDown: [0, 1, 0],
      "+": [0, 0, 1], "=": [0, 0, 1], "-": [0, 0, -1] }[event.key] ?? [];
    if (across === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    $("zoom").value = view.zoom + closer / 2;
    Object.assign(view, { zoom: +$("zoom").value, x: view.x + across / 8 / view.zoom, y: view.y + down / 8 / view.zoom });
    place();
  };
  startChooser();
  divide();
  show(0);
}

for (const { anchor, name, worst } of data.cards) {
  for (const { dataset, scale, scene, image, before, after } of worst) {
    const named = (each) => each.image === image || each.image === image.replace(/#\d+$/, "");
    const index = data.samples.findIndex((each) => each.dataset === dataset && each.scale === scale && named(each));
    const open = async () => { await show(index, name); $("compare").focus({ preventScroll: true }); };
    const link = index < 0 ? scene : Object.assign(make("a", { href: "#viewer" }, scene), { onclick: open });
    $(anchor).querySelector(".worst").append(make("li", {}, before, link, after));
  }
}
