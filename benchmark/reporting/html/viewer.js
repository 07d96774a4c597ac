// Every pane shows the same part of the same crop: `view` is their one zoom, and the centre in shares of a side.
const view = { zoom: 1, x: 0.5, y: 0.5 };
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
  $("before").style.clipPath = `inset(0 ${100 - $("slider").value}% 0 0)`;
}

function overview(sample) {
  const [height, width] = sample.size;
  const outline = (box, kind) => make("i", { class: kind, style: `top: ${(100 * box.top) / height}%; left: ${(100 * box.left) / width}%;
    height: ${(100 * (box.bottom - box.top)) / height}%; width: ${(100 * (box.right - box.left)) / width}%` });
  const picture = make("img", { src: data.pictures[sample.overview] ?? "data:,", alt: "" });
  const boxes = [outline(sample.box, ""), ...(sample.overlap ? [outline(sample.overlap, "overlap")] : [])];
  return make("div", {}, make("div", { class: "overview" }, picture, ...boxes), sample.overlap ? "Crop and overlap" : "The crop");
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
  place();
}

function showFindings(sample) {
  const pictures = make("div", { class: "pictures" }), plots = make("div", { class: "plots" });
  for (const [name, found] of Object.entries(sample.findings)) {
    for (const [title, file] of Object.entries(found.pictures).filter(([, file]) => data.pictures[file])) {
      pictures.append(make("div", {}, make("img", { src: data.pictures[file], alt: title }), `${data.labels[name]}: ${title}`));
    }
    const lines = Object.entries(found.curves).map(([title, ys]) => [title, ys.map((y, n) => [n / (ys.length - 1 || 1), y])]);
    if (lines.length) drawLines(plots, data.labels[name], Object.fromEntries(lines), ...found.axes);
  }
  const any = pictures.childElementCount + plots.childElementCount;
  $("findings").replaceChildren(...(any ? [make("h3", {}, "What the methods found in this input"), pictures, plots] : []));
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
  if (turn !== showing) return;  // another image was chosen meanwhile
  layers = loaded;
  $("sample").value = index;
  const last = [...layers.keys()].filter((key) => layers.get(key).compared).at(-1) ?? "input";
  for (const [id, wanted, usual] of [["left", $("left").value, "input"], ["right", right ?? $("right").value, last]]) {
    $(id).replaceChildren(...[...layers].map(([value, { label }]) => make("option", { value }, label)));
    $(id).value = layers.has(wanted) ? wanted : usual;
  }
  redraw();
  showFindings(sample);
}

if (data.samples.length) {
  $("sample").append(...data.samples.map((each, value) => make("option", { value }, `${each.image} ×${each.scale}, ${each.dataset}`)));
  $("sample").onchange = () => show($("sample").value);
  $("mode").onchange = $("left").onchange = $("right").onchange = redraw;
  $("slider").oninput = place;
  $("zoom").oninput = () => { view.zoom = +$("zoom").value; place(); };
  $("viewer").onpointermove = (event) => {
    const pane = event.target.closest(".pane");
    if (!pane || !event.buttons) return;
    view.x -= event.movementX / pane.clientWidth / view.zoom;
    view.y -= event.movementY / pane.clientHeight / view.zoom;
    place();
  };
  show(0);
}

for (const group of new Set(data.worst.map((row) => row.group))) {
  const lines = data.worst.filter((row) => row.group === group).map(({ dataset, scale, variant, cases }) => {
    const cells = cases.map(({ image, text }) => {
      const named = (each) => each.image === image || each.image === image.replace(/#\d+$/, "");
      const index = data.samples.findIndex((each) => each.dataset === dataset && each.scale === scale && named(each));
      const name = index < 0 ? image : Object.assign(make("a", { href: "#viewer" }, image), { onclick: () => show(index, variant) });
      return make("td", { class: "text" }, name, ` ${text}`);
    });
    return make("tr", {}, make("td", { class: "text" }, data.labels[variant]), ...cells);
  });
  $("worst").append(make("figure", { class: "scrolls" }, make("h3", {}, group), make("table", {}, make("tbody", {}, ...lines))));
}
