// Adds optional features where scripts may run: a filter, copy buttons, and opening the finding that a link points to.
"use strict";

function addFilter(filters) {
  const [search, select, counter] = filters.children;
  const section = filters.closest("section");
  const findings = [...section.querySelectorAll(".finding")];
  const texts = findings.map((finding) => finding.textContent.toLowerCase());
  filters.hidden = false;
  filters.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltering = words.length > 0 || select.value !== "";
    findings.forEach((finding, index) => {
      finding.hidden = !finding.matches(select.value || "*") || !words.every((word) => texts[index].includes(word));
    });
    for (const group of section.querySelectorAll(".group, .more-findings")) {
      group.hidden = !group.querySelector(".finding:not([hidden])");
      if (group.matches(".more-findings")) group.open = isFiltering;
    }
    const shown = findings.filter((finding) => !finding.hidden).length;
    counter.value = isFiltering ? `${shown} of ${findings.length} on this page` : "";
  });
}

function addCopyButton(snippet) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(snippet.firstElementChild.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  snippet.append(button);
}

function openTarget() {
  const target = document.getElementById(location.hash.slice(1));
  for (let node = target?.closest("details"); node; node = node.parentElement.closest("details")) node.open = true;
}

document.querySelectorAll(".filters").forEach(addFilter);
if (navigator.clipboard) document.querySelectorAll(".snippet").forEach(addCopyButton);
addEventListener("hashchange", openTarget);
openTarget();
