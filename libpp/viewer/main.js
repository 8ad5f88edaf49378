// The views, and which of them is on show.

import { showCode } from "./code.js";
import { byId, make, note, refill } from "./dom.js";
import { setUpFlame, showFlame, toggleInverted } from "./flame.js";
import { showFunctions } from "./functions.js";
import { searchBox, setUpHeader, showHeader } from "./header.js";
import { data } from "./profile.js";
import { change, followState, state } from "./state.js";
import { tasksDocument } from "./tasks.js";
import { threadsDocument, waitsDocument } from "./threads.js";
import { hasTimeline, setUpTimeline, showTimeline } from "./timeline.js";

/**
 * A view either follows the filters, with the table of functions in sight, or
 * is a document about the whole recording.
 * @typedef {object} View
 * @property {string} name Its value in the state, and its section's ID.
 * @property {string} title
 * @property {() => void} [show]
 * @property {() => (Node | string)[]} [document]
 */

function accounts() {
  return [
    note("These accounts are of the whole recording, whatever the filters."),
    ...(data.before ?
      [make("h2", {}, "Before"), make("pre", {}, data.before.accounts), make("h2", {}, "After")] : []),
    make("pre", {}, data.after.accounts),
    make("h2", {}, "Made by"),
    make("pre", {}, data.command),
  ];
}

const { waits, tasks } = data;
/** @type {View[]} */
const VIEWS = [
  { name: "flame", title: "Flame graph", show: showFlame },
  { name: "functions", title: "Functions" },
  ...(data.hot.length ? [{ name: "code", title: "Code", show: showCode }] : []),
  ...(waits ? [
    { name: "threads", title: "Threads", document: () => threadsDocument(waits) },
    { name: "waits", title: "Waits", document: () => waitsDocument(waits) },
  ] : []),
  ...(tasks.length ? [{ name: "tasks", title: "Tasks", document: () => tasksDocument(tasks) }] : []),
  { name: "accounts", title: "Accounts", document: accounts },
];

const tabs = VIEWS.map(({ name, title }, i) => make("button", {
  name, title: `Key ${i + 1}`, onclick: () => change({ view: i ? name : "" }),
}, title));

function showPage() {
  const view = VIEWS.find(({ name }) => name === state.view) ?? VIEWS[0];
  const isDocument = Boolean(view.document);
  for (const tab of tabs) tab.setAttribute("aria-current", String(tab.name === view.name));
  byId("main").dataset.view = view.name;
  for (const id of ["flame", "code"]) byId(id).hidden = id !== view.name;
  for (const id of ["functions", "calls", "filters", "matched", "search"]) byId(id).hidden = isDocument;
  byId("timeline").hidden = isDocument || !hasTimeline;
  byId("document").hidden = !isDocument;
  showHeader();
  if (view.document) {
    refill(byId("document"), ...view.document());
    return;
  }
  showTimeline();
  showFunctions();
  view.show?.();
}

/** @param {KeyboardEvent} event */
function onPageKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === searchBox || target instanceof HTMLSelectElement) return;
  if (key === "/") {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  } else if (key === "i") toggleInverted();
  else if (key === "Escape") change(state.zoom ? { zoom: "" } : { fn: "", search: "" });
  else if (/^\d$/.test(key)) tabs[Number(key) - 1]?.click();
}

byId("tabs").append(...tabs);
addEventListener("keydown", onPageKey);
setUpHeader();
setUpTimeline();
setUpFlame();
followState(showPage);
