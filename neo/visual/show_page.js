// Runs in the browser's empty stage. Lays one page out at each width, side by side, and answers with their sizes.
const [html, widths, screenHeight, greatestHeight, done] = arguments;

const sheet = document.createElement("div");
sheet.style.cssText = "position: fixed; left: 0; top: 0; display: flex; align-items: start";
document.body.replaceChildren(sheet);

const frames = widths.map((width) => {
  const frame = document.createElement("iframe");
  // Without allow-scripts: the page cannot run, refresh, submit or take the focus. This script can measure it.
  frame.sandbox = "allow-same-origin";
  frame.scrolling = "no";
  frame.style.cssText = `flex: none; border: 0; width: ${width}px; height: ${screenHeight}px`;
  sheet.append(frame);
  // Unlike srcdoc, this keeps the quirks mode of a page that has no doctype.
  frame.contentDocument.open();
  frame.contentDocument.write(html);
  frame.contentDocument.close();
  return frame;
});

const extent = (page, size) => Math.max(page.documentElement[size], page.body ? page.body[size] : 0);

function isLoaded({ contentDocument: page }) {
  extent(page, "scrollHeight"); // A font is asked for only by a layout.
  return page.readyState === "complete" && page.fonts.status === "loaded";
}

function scrolls(element) {
  const overflows = element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1;
  return overflows && /auto|scroll/.test(getComputedStyle(element).overflow);
}

function settle(frame) {
  const page = frame.contentDocument;
  for (const animation of page.getAnimations()) {
    if (animation.effect.getComputedTiming().endTime === Infinity) animation.cancel();
    else animation.finish();
  }
  const height = Math.min(Math.max(extent(page, "scrollHeight"), screenHeight), greatestHeight);
  frame.style.height = `${height}px`;
  // A page that is as high as its frame plus its margins outgrows any frame, and hides nothing by that.
  const isWider = extent(page, "scrollWidth") > frame.clientWidth + 1;
  const isCut = height === greatestHeight || isWider || [...page.querySelectorAll("body *")].some(scrolls);
  return { height, isCut };
}

(function wait() {
  if (frames.every(isLoaded)) done({ frames: frames.map(settle), window: [innerWidth, innerHeight] });
  else setTimeout(wait, 10);
})();
