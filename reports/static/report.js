// Extras, for where scripts may run: a filter, copy buttons, and opening the finding that a link names.
"use strict";

function addFilter(filters) {
  const [search, only, tally] = filters.children;
  const section = filters.closest("section");
  const findings = [...section.querySelectorAll(".finding")];
  const texts = findings.map((finding) => finding.textContent.toLowerCase());
  filters.hidden = false;
  filters.addEventListener("input", () => {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isFiltering = words.length > 0 || only.value !== "";
    findings.forEach((finding, at) => {
      finding.hidden = !finding.matches(only.value || "*") || !words.every((word) => texts[at].includes(word));
    });
    for (const group of section.querySelectorAll(".group, .rest")) {
      group.hidden = !group.querySelector(".finding:not([hidden])");
      if (group.matches(".rest")) group.open = isFiltering;
    }
    const shown = findings.filter((finding) => !finding.hidden).length;
    tally.value = isFiltering ? `${shown} of ${findings.length} on this page` : "";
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
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
}

document.querySelectorAll(".filters").forEach(addFilter);
if (navigator.clipboard) document.querySelectorAll(".snippet").forEach(addCopyButton);
addEventListener("hashchange", openTarget);
openTarget();
