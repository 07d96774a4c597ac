// A click sorts by a column, best first; another reverses it; a third restores the table's own order.
for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0], original = [...body.rows];
  const sorters = [...table.closest("figure").querySelectorAll(".sorters button")];  // For the columns that a phone hides.
  for (const heading of table.querySelectorAll("th[data-column]")) {
    const sorter = sorters.find((each) => each.dataset.column === heading.dataset.column);
    const sort = () => {
      const first = heading.textContent.includes("↑") ? "descending" : "ascending", now = heading.ariaSort;
      const order = !now ? first : now === first ? { ascending: "descending", descending: "ascending" }[now] : null;
      for (const other of table.querySelectorAll("th")) other.ariaSort = null;
      for (const other of sorters) other.dataset.order = (other === sorter && order) || "";
      heading.ariaSort = order;
      const text = (row) => row.cells[heading.dataset.column].firstChild.textContent.replace(/(?<=\d),(?=\d{3})/g, "");
      const compare = (a, b) => compareTexts(text(a), text(b), order === "ascending" ? 1 : -1);
      body.replaceChildren(...(order ? original.filter((row) => row.className !== "section").sort(compare) : original));
    };
    heading.addEventListener("click", sort);
    sorter?.addEventListener("click", sort);
  }
}

// In either direction, numbers come first, then words, then dashes.
function compareTexts(a, b, sign) {
  const kind = (text) => (text === "–" ? 2 : isNaN(numberIn(text)) ? 1 : 0);
  return kind(a) - kind(b) || sign * (numberIn(a) - numberIn(b) || a.localeCompare(b, "en", { numeric: true }) * kind(a));
}

// A cell's value is the number that it starts with, or the steps in a description of weights.
function numberIn(text) {
  if (text === "inf") return Infinity;
  const [, number, unit] = text.match(/^[[<]?([+-]?[\d.]+)(k|M|G|T| ms)?/) ?? text.match(/(\d+) steps/) ?? [];
  return number * ({ k: 1e3, M: 1e6, G: 1e9, T: 1e12, " ms": 1e-3 }[unit] ?? 1);
}
