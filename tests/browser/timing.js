// usage: node timing.js PAGE
// Prints three times in milliseconds, each until the result is on the screen:
// the first drawing, the slowest of many zooms, and a filter by time.

import { Browser } from "./browser.js";

/** Runs in the page. */
async function measure() {
  const drawn = () => new Promise((done) => {
    requestAnimationFrame(() => setTimeout(() => done(performance.now())));
  });
  async function timed(target, event) {
    const start = await drawn();
    target.dispatchEvent(event);
    return await drawn() - start;
  }
  const key = (name) => new KeyboardEvent("keydown", { key: name, bubbles: true });
  const first = await drawn();
  const canvas = document.querySelector("#canvas");
  const zooms = [];
  for (let pass = 0; pass < 2; pass++) {
    for (const [across, level] of [[0.1, 1], [0.1, 3], [0.02, 8], [0.6, 1], [0.6, 5], [0.85, 2]]) {
      const { left, top, width } = canvas.getBoundingClientRect();
      const point = { clientX: left + width * across, clientY: top + level * 18 + 9 };
      zooms.push(await timed(canvas, new MouseEvent("click", point)));
      if (location.hash.includes("zoom")) zooms.push(await timed(canvas, key("Escape")));
    }
    await timed(canvas, key("i"));
  }
  if (zooms.length < 18) throw new Error("the clicks did not zoom");
  return [first, Math.max(...zooms), await timed(document.querySelector("#slices"), key("ArrowRight"))];
}

const browser = await Browser.launch();
try {
  await browser.open(process.argv[2]);
  console.log((await browser.run(measure)).join(" "));
} finally {
  await browser.close();
}
