// The top of the page: what was recorded, the filters, the search and the theme.

import { byId, make, refill } from "./dom.js";
import { dateAndTime, duration, fraction, grouped, percent } from "./numbers.js";
import { ROW_SIZE, data, events, rows } from "./profile.js";
import { FILTERS, OFF_CPU, amount, baselineEvent, currentEvent, currentSearch, currentSelection, shareOfStacks } from "./selection.js";
import { change, remembered, state } from "./state.js";

/** Losses above this share get a warning, as in the text reports. */
const NOTABLE_LOSS = 0.0001;

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const contextCounts = new Float64Array(data.contexts.length);
for (let at = 0; at < rows.length; at += ROW_SIZE) contextCounts[rows[at]] += rows[at + 3];

/**
 * The values that contexts of `event` have for `key`, most samples first.
 * @param {string} key
 * @param {string} event
 */
function valuesOf(key, event) {
  /** @type {Map<string | undefined, {count: number, app: string}>} */
  const found = new Map();
  data.contexts.forEach((context, id) => {
    if (context.event !== event || context.side !== "after") return;
    const count = (found.get(context[key])?.count ?? 0) + contextCounts[id];
    found.set(context[key], { count, app: context.app });
  });
  return [...found].sort(([, a], [, b]) => b.count - a.count);
}

/**
 * @param {string} key
 * @param {[string, string][]} choices Values and their labels.
 * @param {string} chosen
 */
function chooser(key, choices, chosen) {
  const select = make("select");
  select.name = key;
  select.classList.toggle("set", Boolean(chosen) && key !== "event");
  for (const [value, label] of choices) select.append(new Option(label, value));
  select.setAttribute("aria-label", key);
  select.dataset.key = key;
  select.value = chosen;
  // States and futexes belong to one event.
  select.onchange = () => change({
    ...(key === "event" && { state: "", futex: "" }), [key]: select.value,
  });
  return select;
}

/** @param {[string, string]} filter */
function filterChooser([key, plural]) {
  const values = valuesOf(key, currentEvent());
  const chosen = state[key] ?? "";
  if (!chosen && (values.length < 2 || key === "futex")) return "";
  /** @type {Map<string, string>} */
  const labels = new Map([["", `All ${plural}`]]);
  for (const [value, { app }] of values)
    if (value) labels.set(value, key === "process" || key === "thread" ? `${value} ${app}` : value);
  if (!labels.has(chosen)) labels.set(chosen, chosen);
  return chooser(key, [...labels], chosen);
}

const fillFilters = remembered((/** @type {unknown} */ _selection) => refill(byId("filters"),
  events.length > 1 ? chooser("event", events.map((name) => [name, name]), currentEvent()) : "",
  ...Object.entries(FILTERS).map(filterChooser)));

function totalText() {
  const { after, before } = currentSelection();
  const event = currentEvent();
  if (!event) return "";
  const counts = (before ? `${amount(before.count)} → ` : "") + amount(after.count);
  if (event === OFF_CPU) return `${counts} off the CPU`;
  const former = before && baselineEvent() !== event ? `${baselineEvent() ?? "nothing"} → ` : "";
  const time = !before && data.after.units[event] === "nanoseconds" ? ` (${duration(after.weight)})` : "";
  return `${counts} samples of ${former}${event}${time}`;
}

function warningText() {
  const sides = data.before ? [data.before, data.after] : [data.after];
  const lost = sides.reduce((sum, { left_out: left }) =>
    sum + left.lost + left.disk_full + left.no_memory + left.damaged, 0);
  const kept = contextCounts.reduce(
    (sum, count, id) => (data.contexts[id].event === OFF_CPU ? sum : sum + count), 0);
  return [
    fraction(lost, lost + kept) > NOTABLE_LOSS && `${grouped(lost)} samples lost`,
    sides.some((side) => side.left_out.throttled_ns) && "Throttled",
  ].filter(Boolean).join(" · ");
}

export function showHeader() {
  const selection = currentSelection();
  const found = currentSearch();
  document.documentElement.dataset.theme = state.theme ?? (prefersDark.matches ? "dark" : "light");
  byId("total").textContent = totalText();
  byId("matched").textContent = found ? `${percent(shareOfStacks(selection.after, found.stacks))} match` : "";
  if (searchBox.value !== (state.search ?? "")) searchBox.value = state.search ?? "";
  fillFilters(selection);
}

export function setUpHeader() {
  const { machine, start_ms: start, end_ms: end = 0 } = data.after;
  const apps = valuesOf("app", currentEvent()).map(([name]) => name);
  const title = apps.slice(0, 3).join(", ") + (apps.length > 3 ? ` and ${apps.length - 3} more` : "");
  byId("title").textContent = title || "No samples";
  document.title = `${title} · opscope`;
  byId("recording").textContent = [
    start && `${dateAndTime(start)} for ${duration((end - start) * 1e6)}`,
    machine.host, machine.architecture, machine.cpu,
  ].filter(Boolean).join(" · ");
  const warning = byId("warning");
  warning.textContent = warningText();
  warning.hidden = !warning.textContent;
  warning.onclick = () => change({ view: "accounts" });
  byId("theme").onclick = () =>
    change({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }, true);
  prefersDark.onchange = () => change({}, true);
  searchBox.oninput = () => change({ search: searchBox.value }, true);
}
