// Adds and removes the rows of a form. experiments/rows.html has the markup.
"use strict";

for (const table of document.querySelectorAll("[data-rows]")) {
  const list = table.querySelector(".rows-list");
  const template = table.querySelector("template");
  const add = table.querySelector("[data-add]");
  if (!add) continue;

  const changed = () => {
    add.hidden = list.children.length >= Number(table.dataset.most);
    table.dispatchEvent(new Event("input", { bubbles: true }));
  };
  changed();

  add.addEventListener("click", () => {
    list.insertAdjacentHTML("beforeend", template.innerHTML.replaceAll("[#]", `[${template.dataset.next++}]`));
    list.lastElementChild.querySelector("input").focus();
    changed();
  });

  list.addEventListener("click", (event) => {
    if (!event.target.closest("[data-remove]")) return;
    event.target.closest(".fields").remove();
    changed();
    add.focus();
  });
}
