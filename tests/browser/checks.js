// Clicks through the pages that pages.sh made, in one browser, and prints TAP.
// Every check also fails on a console message or a request.

import { deepEqual, equal, match, ok } from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { Browser } from "./browser.js";

const LEVEL_HEIGHT = 18;
const browser = await Browser.launch();
const checks = [];

/** `action` gets a function that reads the files made beside the page. */
function check(page, name, action) {
  checks.push({ directory: `page_${page}`, name: `${page}: ${name}`, action });
}

const number = (text) => parseFloat(text.replaceAll(",", "")) || 0;
const fragment = () => browser.run(() => location.hash);
const tab = (title) => browser.click("#tabs button", title);
const pick = (name) => browser.click("#functions td", name);
const total = async () => number(await browser.text("#total"));
const status = () => browser.run(
  () => [...document.querySelector("#status").children].map((line) => line.textContent).join(" | "));
const clickFrame = (across, level) => browser.click("#canvas", "", across, (level + 0.5) * LEVEL_HEIGHT);

/** The status line of each frame that `keys` lead to. */
async function walk(...keys) {
  const seen = [];
  await browser.focus("#scroller");
  for (const key of keys) {
    await browser.press(`Arrow${key}`);
    seen.push(await status());
  }
  return seen;
}

function colourAt(across, level) {
  return browser.run((part, y) => {
    const canvas = document.querySelector("#canvas");
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.round(canvas.width * part), -y);
    return [...copy.getImageData(0, 0, 1, 1).data];
  }, across, level * LEVEL_HEIGHT + 2);
}

/** `report` is from `opreport -nl --inclusive --merge=all`. */
async function agreesWith(report) {
  const expected = report.trim().split("\n").map((line) => line.match(/\(no \w+\)|\S+/g));
  await tab("Functions");
  await browser.run(() => { for (let i = 0; i < 3; i++) document.querySelector(".more").click(); });
  const shown = await browser.rows("#functions");
  equal(await total(), expected.reduce((sum, [self]) => sum + Number(self), 0));
  equal(shown.length, expected.length);
  for (const [self, selfShare, all, allShare, image, ...words] of expected) {
    const name = words.join(" ");
    ok(shown.some((row) => row[5] === image && (row[4] === name || name === "(no symbols)") &&
      number(row[1]) === Number(self) && Math.abs(number(row[0]) - selfShare) < 0.011 &&
      number(row[3]) === Number(all) && Math.abs(number(row[2]) - allShare) < 0.011),
    `${name} has not ${self} and ${all} samples in\n${shown.join("\n")}`);
  }
}

check("known", "the totals are the text report's", (read) => agreesWith(read("report")));

check("known", "the flame graph has the stacks, and takes the keys", async () => {
  deepEqual(await walk("Down", "Down", "Right", "Left", "Down", "Right", "Down"), [
    "p | 75.00% · 10 samples",
    "main | 68.75% · 9 samples · p · program",
    "[truncated] | 6.25% · 1 sample",
    "main | 68.75% · 9 samples · p · program",
    "walk | 50.00% · 8 samples · p · program",
    "leaf | 18.75% · 1 sample · l · library",
    "fault | 18.75% · 1 sample · kallsyms · kernel",
  ]);
  const colours = [await colourAt(0.4, 3), await colourAt(0.6, 3), await colourAt(0.6, 4)];
  equal(new Set(colours.map(String)).size, 3);
  await browser.press("Enter");
  deepEqual(await colourAt(0.95, 4), colours[2]);
  await browser.press("Escape");
  deepEqual(await colourAt(0.95, 4), [0, 0, 0, 0]);
});

check("known", "a zoom survives a reload, and Back undoes it", async () => {
  await clickFrame(0.9, 2);
  const zoomed = await fragment();
  await browser.run(() => new Promise((done) => {
    addEventListener("hashchange", () => location.hash || done());
    history.back();
  }));
  equal((await walk("Up", "Up"))[1], "all | 100.00% · 14 samples");
  await browser.open("page_known/page.html", zoomed);
  deepEqual(await walk("Down"), ["leaf | 25.00% · 4 samples · l · library"]);
  match(await browser.text("#calls h2"), /^start/);
});

check("known", "inverted, it starts from the sampled functions", async () => {
  await browser.click("#invert");
  deepEqual(await walk("Down", "Down", "Right"), [
    "leaf | 68.75% · 11 samples · l · library",
    "walk | 43.75% · 7 samples · p · program",
    "start | 25.00% · 4 samples · q · program",
  ]);
});

check("known", "recursion counts once in callers and callees", async () => {
  await pick("walk");
  deepEqual(await browser.rows(".callers"), [["50.00%", "8", "main"], ["50.00%", "8", "walk"]]);
  deepEqual(await browser.rows(".callees"), [["50.00%", "8", "walk"], ["43.75%", "7", "leaf"]]);
  await browser.click(".callees td", "leaf");
  match(await browser.text("#calls h2"), /^leafl · self 68.75% · total 87.50%/);
});

check("known", "the table sorts, and takes the keys", async () => {
  const names = async () => (await browser.rows("#functions")).map((row) => row[2]).join();
  equal(await names(), "leaf,fault,walk,main,start");
  await browser.click("#functions th button", "Function");
  equal(await names(), "fault,leaf,main,start,walk");
  await browser.click("#functions th button", "Function");
  equal(await names(), "walk,start,main,leaf,fault");
  await browser.focus('#functions tr[tabindex="0"]');
  await browser.press("ArrowDown", "ArrowDown");
  match(await browser.text("#calls h2"), /^main/);
});

check("known", "search marks frames and narrows the table", async () => {
  const plain = await colourAt(0.4, 3);
  await browser.press("/", ..."WA|fau");
  equal(await browser.text("#matched"), "75.00% match");
  deepEqual((await browser.rows("#functions")).map((row) => row[2]), ["fault", "walk"]);
  ok(String(await colourAt(0.4, 3)) !== String(plain));
  await browser.press("(");
  equal(await browser.text("#matched"), "0.00% match");
});

check("known", "filters by application, thread and event", async () => {
  await browser.choose("app", "p");
  equal(await total(), 10);
  await browser.choose("thread", "11");
  deepEqual(await browser.rows("#functions"), [["100.00%", "100.00%", "walk", "p"], ["", "100.00%", "main", "p"]]);
  await browser.choose("event", "faults");
  equal(await status(), "No samples match these filters.");
  await browser.choose("thread", "");
  equal(await browser.text("#total"), "3 samples of faults");
});

check("known", "the accounts, the themes, and nonsense in the fragment", async () => {
  await browser.press("4");
  match(await browser.text("#document"), /17 +100.000 +attributed/);
  const paper = () => browser.run(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await browser.click("#theme");
  ok(await paper() !== light);
  await browser.open("page_known/page.html", "#view=x&zoom=9999.x&fn=9999&time=5-2&event=%ff&sort=x");
  equal(await total(), 14);
});

check("flat", "it is drawn by application, image and function", async () => {
  deepEqual(await walk("Down", "Down", "Right", "Down"), [
    "p | 100.00% · 10 samples", "walk | 60.00% · 6 samples · p · program",
    "l | 40.00% · 4 samples", "leaf | 40.00% · 4 samples · l · library",
  ]);
  deepEqual(await browser.rows("#functions"), [["60.00%", "walk", "p"], ["40.00%", "leaf", "l"]]);
  await tab("Code");
  match(await browser.text("#code"), /No source lines.*No assembly: its binary cannot be read/);
});

check("pairs", "OProfile's pairs are the callers", async () => {
  equal(await total(), 40);
  await browser.click("#functions td");
  deepEqual((await browser.rows(".callers")).map((row) => row.slice(0, 2)), [["75.00%", "21"], ["25.00%", "7"]]);
});

check("differential", "two builds pair, and what is gone can be seen", async () => {
  equal(await browser.text("#total"), "10 → 20 samples of cycles");
  deepEqual((await browser.rows("#functions")).map((row) => `${row[1]} ${row[4]}`),
    ["−50.00 gone", "+40.00 kept", "+10.00 added", "0 main"]);
  equal((await walk("Down", "Down", "Down"))[2], "kept | 50.00% → 90.00% (+40.00) · 18 samples · new · program");
  await browser.click("#swap");
  match((await walk("Down", "Down", "Down"))[2], /^gone \| 50.00% → 0.00%/);
  const [gone, kept] = [await colourAt(0.4, 3), await colourAt(0.9, 3)];
  ok(gone[2] > gone[0] && kept[0] > kept[2], "blue and red");
});

check("hostile", "names stay text", async () => {
  const name = "<!--<script>\n\"'\\xFF&amp;.c";
  equal(await browser.text("h1"), `${name}.bin`);
  await pick(`</script>;${name}`);
  await tab("Code");
  ok((await browser.text("#code")).includes("// </script><img src=x>"));
  ok((await browser.text("#code th:last-child")).endsWith(name));
  await tab("Accounts");
  ok((await browser.text("#document")).includes(name));
  equal(await browser.run(() => document.querySelectorAll("script, img").length), 2);
});

check("hostile", "the policy stops a request", async () => {
  equal(await browser.run(() => new Promise((done) => {
    addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
    fetch("data:,").then(() => done("allowed"), () => {});
  })), "connect-src");
  await browser.open("page_hostile/page.html");
  browser.complaints = [];
});

check("real", "the totals are the text report's", (read) => agreesWith(read("report")));

check("real", "source and assembly have opannotate's shares", async (read) => {
  const near = (cell, share) => ok(Math.abs(number(cell) - share) < 0.011, `${cell} is not ${share}`);
  await pick("early");
  await browser.click("#calls button", "Show code");
  const source = await browser.rows(".source");
  const loop = source.find((row) => row[2] === "4");
  match(loop[3], /volatile int i = 0/);
  near(loop[0], read("annotated").match(/([\d.]+) +:\s*for \(volatile int i = 0/)[1]);
  ok(number(source.find((row) => row[2] === "6")[1]) >= number(loop[0]));
  const listed = [...read("disassembled").matchAll(/^(?: *\d+ +([\d.]+))? +: +([0-9a-f]+):\s+(.*)$/gm)];
  const assembly = await browser.rows(".assembly");
  deepEqual(assembly.map((row) => row.slice(2, 4)), listed.map((line) => line.slice(2, 4)));
  const own = assembly.reduce((sum, row) => sum + number(row[0]), 0);
  listed.forEach(([, share = 0], i) => ok(Math.abs(number(assembly[i][0]) / own * 100 - share) < 0.5));
});

check("real", "inlined functions are frames", async () => {
  await browser.press("i");
  match((await walk("Down", "Right")).join("\n"), /^inner .* inlined into early$/m);
});

check("real", "the timeline filters the rest, and so does an archive's", async () => {
  async function totalsOfSlices() {
    const totals = [];
    await browser.focus("#slices");
    for (let left = await browser.run(() => document.querySelectorAll("#slices div").length); left; left--) {
      await browser.press("ArrowRight");
      totals.push(await total());
    }
    return totals;
  }
  const all = await total(), totals = await totalsOfSlices();
  equal(totals.reduce((sum, part) => sum + part), all);
  await browser.press("Shift+ArrowLeft");
  equal(await total(), totals.at(-1) + totals.at(-2));
  await browser.drag(await browser.pointIn("#slices div"), await browser.pointIn("#slices div:nth-of-type(2)"));
  equal(await total(), totals[0] + totals[1]);
  await browser.click("#time-range button");
  equal(await total(), all);
  await browser.open("page_real/archived.html");
  deepEqual(await totalsOfSlices(), totals);
});

check("waits", "threads and locks are the text report's, and lead to their stacks", async (read) => {
  const report = read("report");
  await tab("Threads");
  const threads = await browser.rows("#document > div:first-of-type");
  deepEqual(threads.map((row) => row[2]),
    [...report.matchAll(/^(?:[\d.]+ +){8}(\d+) .*waiters$/gm)].map((line) => line[1]));
  await browser.click("#document td button", "off");
  match(await browser.text("#total"), /off the CPU/);
  await tab("Waits");
  const lock = report.match(/^\S+ +(\d+) +\S+ +\d+ +lock +(\S+)/m);
  if (report.includes("Missing")) match(await browser.text("#document"), /Missing/);
  if (!lock) return;
  const [row] = await browser.rows("#document");
  deepEqual([number(row[1]), row[5]], [Number(lock[1]), lock[2]]);
  await browser.click("#document td", lock[2]);
  equal(await browser.text("#total"), `${row[0]} off the CPU`);
});

check("tasks", "they are the text report's, and lead to their threads and samples", async (read) => {
  const listed = [...read("report").matchAll(/^(\d+) +(\d+) +(?:\S+ +){7}(\d+) +(\S+)$/gm)];
  await tab("Tasks");
  const rows = await browser.rows("#document > div:first-of-type");
  deepEqual(rows.map((row) => [row[0], ...[row[1], row[2], row[11]].map(number)]),
    listed.map(([, count, open, samples, name]) => [name, ...[count, open, samples].map(Number)]));
  await browser.click("#document td");
  match(await browser.text("#document h2:nth-of-type(2)"), /by thread name/);
  await browser.click("#document td button");
  equal(await total(), rows.map((row) => number(row[11])).find(Boolean));
});

async function perform({ directory, action }) {
  if (existsSync(`${directory}.failed`)) throw new Error(readFileSync(`${directory}.failed`, "utf8"));
  await browser.open(`${directory}/page.html`);
  await action((file) => readFileSync(`${directory}/${file}`, "utf8"));
  deepEqual(browser.complaints, []);
}

const chosen = checks.filter(({ name }) => name.match(process.env.ONLY ?? ""));
for (const [index, entry] of chosen.entries()) {
  const title = `${index + 1} - ${entry.name}`;
  if (existsSync(`${entry.directory}.skipped`)) {
    console.log(`ok ${title} # SKIP ${readFileSync(`${entry.directory}.skipped`, "utf8").trim()}`);
    continue;
  }
  await perform(entry).then(() => console.log(`ok ${title}`), (error) =>
    console.log(`not ok ${title}\n${[error.stack, ...browser.complaints].join("\n").replace(/^/gm, "# ")}`));
  browser.complaints = [];
}
console.log(`1..${chosen.length}`);
await browser.close();
