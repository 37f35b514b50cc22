const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const names = new Intl.Collator("en", {numeric: true});

// Each group of rows is sorted by itself, and cells without a figure stay last.
function sortBy(heading) {
  const table = heading.closest("table"), column = heading.cellIndex;
  const isFigure = heading.classList.contains("figure");
  const lowIsBest = heading.textContent.includes("↓") || table.dataset.lowIsBest !== undefined;
  const sorted = heading.getAttribute("aria-sort");
  const falls = sorted ? sorted === "ascending" : isFigure && !lowIsBest;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", falls ? "descending" : "ascending");
  const sign = falls ? -1 : 1;
  const order = (first, second) => {
    const [a, b] = [first, second].map(row => row.cells[column]);
    if (!isFigure) return sign * names.compare(a.textContent, b.textContent);
    const [x, y] = [a, b].map(cell => parseFloat(cell.dataset.value));
    return isNaN(x) || isNaN(y) ? isNaN(x) - isNaN(y) : sign * (x - y);
  };
  for (const group of table.tBodies) group.append(...all("tr:not(.label)", group).sort(order));
  if (isFigure && table.querySelector("[data-rank]")) rankBy(table, heading);
}

function rankBy(table, heading) {
  for (const row of all("tr[data-encoder]", table)) {
    const {rank, ties} = row.cells[heading.cellIndex].dataset;
    row.cells[1].textContent = rank ?? "";
    row.cells[2].textContent = ties ?? "";
  }
  const caption = table.parentNode.previousElementSibling;
  const title = heading.textContent.replace(" ↓", "");
  caption.textContent = caption.textContent.replace(/ranked by .*?\. A /, () => `ranked by ${title}. A `);
}

function showChosen() {
  for (const kind of ["encoder", "task"]) {
    const off = new Set(all(`input[name=${kind}]:not(:checked)`).map(box => box.value));
    for (const part of all(`[data-${kind}]`)) part.hidden = off.has(part.dataset[kind]);
  }
  for (const table of all("table:has([data-task])")) {
    const shown = all("th[data-task]:not([hidden])", table);
    table.parentNode.hidden = !shown.length;
    all("th.span", table).forEach((span, number) => {
      span.colSpan = shown.filter(heading => +heading.dataset.span === number).length || 1;
      span.hidden = !shown.some(heading => +heading.dataset.span === number);
    });
  }
}

for (const heading of all("th:has(button)")) heading.addEventListener("click", () => sortBy(heading));
for (const set of all("fieldset")) {
  set.addEventListener("change", showChosen);
  for (const button of all("button", set)) {
    button.addEventListener("click", () => {
      for (const box of all("input", set)) box.checked = button.textContent === "all";
      showChosen();
    });
  }
}
showChosen(); // a browser may remember the boxes over a reload
