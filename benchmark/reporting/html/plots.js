const data = JSON.parse(document.querySelector("#data").textContent);
const $ = (id) => document.querySelector(`#${id}`);
const COLOURS = ["#1f5fbf", "#d9730d", "#2a8a4a", "#8a3fb0", "#c0262d", "#0f8b8d", "#7a5c1e", "#55606e"];

// Children that are strings become text nodes, so no name is ever parsed as markup.
function make(tag, attributes = {}, ...children) {
  const drawn = ["svg", "line", "circle", "text", "polyline", "title"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const short = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });

// A scale from values to pixels, with round ticks.
function scale(values, from, to, log = false) {
  const at = log ? Math.log10 : (value) => value;
  let [low, high] = [Math.min(...values.map(at)), Math.max(...values.map(at))];
  const pad = (high - low) * 0.06 || (log ? 0.6 : Math.abs(low) * 0.05 || 1);
  [low, high] = [low - pad, high + pad];
  const rough = (high - low) / 5, power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((each) => each * power >= rough) * power, ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(log ? +(10 ** (n * step)).toPrecision(2) : n * step + 0);
  return Object.assign((value) => from + ((at(value) - low) / (high - low)) * (to - from), { ticks, from, to });
}

function frame(parent, title, width, height, x, y, across, up = "") {
  const svg = make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title });
  const bottom = height - 32, grid = { stroke: "#e3e7ec" };
  for (const tick of x.ticks) {
    svg.append(make("line", { x1: x(tick), x2: x(tick), y1: 4, y2: bottom, ...grid }));
    svg.append(make("text", { x: x(tick), y: bottom + 13, "text-anchor": "middle" }, compact.format(tick)));
  }
  for (const tick of y?.ticks ?? []) {
    svg.append(make("line", { x1: x.from, x2: x.to, y1: y(tick), y2: y(tick), ...grid }));
    svg.append(make("text", { x: x.from - 4, y: y(tick) + 4, "text-anchor": "end" }, compact.format(tick)));
  }
  svg.append(make("text", { x: (x.from + x.to) / 2, y: height - 3, "text-anchor": "middle" }, short(across, 44)));
  svg.append(make("text", { transform: `translate(9 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, up));
  parent.append(make("div", {}, make("h3", {}, title), svg));
  return svg;
}

for (const { title, axis, rows } of data.intervals) {
  const height = 18 * rows.length + 38;
  const x = scale([0, ...rows.flatMap((row) => [row.mean - row.margin, row.mean + row.margin])], 150, 365);
  const svg = frame($("intervals"), title, 370, height, x, null, axis);
  svg.append(make("line", { x1: x(0), x2: x(0), y1: 4, y2: height - 32, stroke: "#55606e" }));
  rows.forEach(({ label, mean, margin, sure }, index) => {
    const y = 13 + 18 * index, stroke = COLOURS[0];
    svg.append(
      make("text", { x: 144, y: y + 4, "text-anchor": "end" }, short(label, 24), make("title", {}, label)),
      make("line", { x1: x(mean - margin), x2: x(mean + margin), y1: y, y2: y, stroke, "stroke-width": 2 }),
      make("circle", { cx: x(mean), cy: y, r: 3.5, stroke, fill: sure ? stroke : "#fff" }),
    );
  });
}

for (const { title, higher, cells } of data.grids) {
  const [xs, ys] = ["x", "y"].map((axis) => [...new Set(cells.map((cell) => cell[axis]))]);
  const values = cells.map((cell) => cell.value).filter((value) => value !== null);
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const byPlace = new Map(cells.map((cell) => [`${cell.x}|${cell.y}`, cell]));
  const shade = (cell) => {
    const share = (cell?.value - low) / (high - low || 1), depth = cell?.value == null ? 0 : higher ? share : 1 - share;
    const look = { style: `background: rgb(31 95 191 / ${0.6 * depth})`, class: cell?.value === (higher ? high : low) ? "best" : "" };
    return make("td", look, cell?.in_table ? "● " : "", cell?.text ?? "–");
  };
  const lines = xs.map((x) => make("tr", {}, make("th", {}, x), ...ys.map((y) => shade(byPlace.get(`${x}|${y}`)))));
  const table = make("table", {}, make("tr", {}, make("th"), ...ys.map((y) => make("th", {}, y))), ...lines);
  $("grids").append(make("div", { class: "scrolls" }, make("h3", {}, title), table));
}

for (const { title, x: across, y: up, points } of data.costs) {
  const x = scale(points.map((point) => point.x), 52, 395, true), y = scale(points.map((point) => point.y), 268, 4);
  const svg = frame($("costs"), title, 400, 300, x, y, `${across} (log scale)`, up), key = make("div", { class: "key" });
  // Each dot holds its own number. Rows that fall on one spot share a dot.
  const dots = [];
  [...points].sort((a, b) => b.y - a.y).forEach((point, index) => {
    const [cx, cy] = [x(point.x), y(point.y)], near = dots.find((dot) => Math.hypot(dot.cx - cx, dot.cy - cy) < 11);
    if (near) near.numbers.push(index + 1);
    else dots.push({ cx, cy, numbers: [index + 1] });
    svg.append(make("circle", { cx, cy, r: 3.5, fill: COLOURS[0] }, make("title", {}, point.label)));
    key.append(make("span", {}, make("b", {}, `${index + 1} `), point.label));
  });
  for (const { cx, cy, numbers } of dots) svg.append(make("text", { x: cx + 6, y: cy + 4 }, numbers.join(", ")));
  svg.after(key);
}

function drawLines(parent, title, lines, across, up) {
  const points = Object.values(lines).flat(), key = make("div", { class: "key" });
  const x = scale(points.map((point) => point[0]), 52, 295), y = scale(points.map((point) => point[1]), 148, 4);
  const svg = frame(parent, title, 300, 180, x, y, across, up);
  Object.entries(lines).forEach(([name, line], index) => {
    // Once the colours are used up, dashes tell the lines apart.
    const colour = COLOURS[index % COLOURS.length], dashes = index < COLOURS.length ? {} : { "stroke-dasharray": "4 3" };
    svg.append(make("polyline", { points: line.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke: colour, ...dashes }));
    if (line.length < 8) svg.append(...line.map(([a, b]) => make("circle", { cx: x(a), cy: y(b), r: 2, fill: colour })));
    key.append(make("span", {}, make("i", { style: `border-top: 3px ${index < COLOURS.length ? "solid" : "dotted"} ${colour}` }), name));
  });
  svg.after(key);
}

for (const { anchor, label, curves } of data.cards) {
  for (const { title, lines, up } of curves) drawLines($(anchor).querySelector(".curves"), `${label}: ${title}`, lines, "step", up);
}

document.querySelectorAll("section > h2").forEach((heading, index) => {
  heading.id = `section-${index}`;
  document.querySelector("nav").append(make("a", { href: `#${heading.id}` }, heading.textContent));
});
