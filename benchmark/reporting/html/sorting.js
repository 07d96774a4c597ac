// A click sorts by a column, best first; another reverses it; a third restores the table's own order.
for (const table of document.querySelectorAll("table.sortable")) {
  const body = table.tBodies[0], original = [...body.rows];
  for (const heading of table.querySelectorAll("th[data-column]")) {
    heading.addEventListener("click", () => {
      const first = heading.textContent.includes("↑") ? "descending" : "ascending", now = heading.ariaSort;
      const order = !now ? first : now === first ? { ascending: "descending", descending: "ascending" }[now] : null;
      for (const other of table.querySelectorAll("th")) other.ariaSort = null;
      heading.ariaSort = order;
      const text = (row) => row.cells[heading.dataset.column].firstChild.textContent;
      const compare = (a, b) => {
        const [x, y] = [numberIn(text(a)), numberIn(text(b))];
        if (isNaN(x) !== isNaN(y)) return isNaN(x) ? 1 : -1;  // a dash is always last
        const sign = order === "ascending" ? 1 : -1;
        return sign * (isNaN(x) ? text(a).localeCompare(text(b), "en", { numeric: true }) : x - y || 0);
      };
      body.replaceChildren(...(order ? original.filter((row) => row.className !== "section").sort(compare) : original));
    });
  }
}

function numberIn(text) {
  if (text === "inf") return Infinity;
  const [, number, unit] = text.match(/^[[<]?([+-]?[\d.]+)(k|M|G|T| ms)?/) ?? [];
  return number * ({ k: 1e3, M: 1e6, G: 1e9, T: 1e12, " ms": 1e-3 }[unit] ?? 1);
}
