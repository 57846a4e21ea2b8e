"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function sortKey(item, column) {
  const cell = item.rows[0].cells[column];
  return "value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent;
}

function enhance(section) {
  const table = section.querySelector("table");
  const filter = section.querySelector("input");
  const more = section.querySelector(".more");
  const status = section.querySelector("[role=status]");
  const pageSize = Number(section.dataset.pageSize);
  const items = [...table.tBodies].map((element) => ({ element, text: null }));
  let limit = pageSize;

  function matches(item, words) {
    item.text ??= [...item.element.rows[0].cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    return words.every((word) => item.text.includes(word));
  }

  // Only the rows on show are moved and laid out, which keeps large tables quick.
  function show() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = words.length ? items.filter((item) => matches(item, words)) : items;
    const shown = found.slice(0, limit).map((item) => item.element);
    for (const element of table.querySelectorAll(":scope > tbody:not([hidden])")) element.hidden = true;
    for (const element of shown) element.hidden = false;
    table.tHead.after(...shown);
    more.hidden = shown.length === found.length;
    status.textContent = shown.length < items.length ? `Showing ${shown.length} of ${items.length}.` : "";
  }

  function sortBy(header) {
    const column = header.cellIndex;
    const keys = new Map(items.map((item) => [item, sortKey(item.element, column)]));
    const numeric = typeof keys.get(items[0]) === "number";
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    const compare = numeric ? (a, b) => a - b : collator.compare;
    items.sort((a, b) => compare(keys.get(a), keys.get(b)) * (descending ? -1 : 1));
    for (const cell of header.parentElement.cells) cell.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    show();
  }

  table.addEventListener("click", (event) => {
    const header = event.target.closest("thead th");
    const row = event.target.closest("tbody tr:not(.detail)");
    const opener = row?.querySelector("[aria-expanded]");
    if (header) sortBy(header);
    if (opener) {
      const detail = row.nextElementSibling;
      detail.hidden = !detail.hidden;
      opener.setAttribute("aria-expanded", String(!detail.hidden));
    }
  });
  filter.addEventListener("input", () => {
    limit = pageSize;
    show();
  });
  more.addEventListener("click", () => {
    limit *= 2;
    show();
  });
}

document.querySelectorAll("[data-listing]").forEach(enhance);
