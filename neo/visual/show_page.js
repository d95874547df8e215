// Runs in the browser's blank page. Lays one page out at each width, side by side, and returns the frames' sizes.
const [html, widths, screenHeight, maxHeight, done] = arguments;

const container = document.createElement("div");
container.style.cssText = "position: fixed; left: 0; top: 0; display: flex; align-items: start";
document.body.replaceChildren(container);

const frames = widths.map((width) => {
  const frame = document.createElement("iframe");
  // Without allow-scripts, the page cannot run, refresh, submit or take the focus. This script can still measure it.
  frame.sandbox = "allow-same-origin";
  frame.scrolling = "no";
  frame.style.cssText = `flex: none; border: 0; width: ${width}px; height: ${screenHeight}px`;
  container.append(frame);
  // Unlike srcdoc, write() keeps the quirks mode of a page that has no doctype.
  frame.contentDocument.open();
  frame.contentDocument.write(html);
  frame.contentDocument.close();
  return frame;
});

const measure = (page, size) => Math.max(page.documentElement[size], page.body ? page.body[size] : 0);

function isLoaded({ contentDocument: page }) {
  measure(page, "scrollHeight"); // This forces a layout, which makes the browser load the fonts.
  return page.readyState === "complete" && page.fonts.status === "loaded";
}

function hasScrollbar(element) {
  const overflows = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
  return overflows && /auto|scroll/.test(getComputedStyle(element).overflow);
}

function freezeAndMeasure(frame) {
  const page = frame.contentDocument;
  for (const animation of page.getAnimations()) {
    if (animation.effect.getComputedTiming().endTime === Infinity) animation.cancel();
    else animation.finish();
  }
  const height = Math.min(Math.max(measure(page, "scrollHeight"), screenHeight), maxHeight);
  frame.style.height = `${height}px`;
  // A page of 100% height plus margins overflows any frame but hides nothing, so vertical overflow is not checked.
  const isWider = measure(page, "scrollWidth") > frame.clientWidth + 1;
  const isCut = height === maxHeight || isWider || [...page.querySelectorAll("body *")].some(hasScrollbar);
  return { height, isCut };
}

(function wait() {
  if (frames.every(isLoaded)) done({ frames: frames.map(freezeAndMeasure), window: [innerWidth, innerHeight] });
  else setTimeout(wait, 10);
})();
