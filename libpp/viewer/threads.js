// What `--waits` recorded: the threads' time by state, and what they waited for.

import { link, make, note, quiet, swatch } from "./dom.js";
import { duration, fraction, percent } from "./numbers.js";
import { data, frames } from "./profile.js";
import { OFF_CPU, openFlame } from "./selection.js";
import { numberColumn, shareColumn, table } from "./table.js";
/** @import { Futex, Team, Thread, Waits } from "./types.js" */

const USUAL_TEAMS = 20;
/** @type {["running" | "preempted" | "blocked" | "unknown", string][]} */
const STATE_COLOURS = [
  ["running", "library"], ["preempted", "program"], ["blocked", "kernel"], ["unknown", "group"],
];

/** @param {Waits} waits */
function gapNotes({ gaps }) {
  return gaps.split(/\n(?=Missing)/).filter(Boolean).map((text) => note(text));
}

/** @param {Thread} thread */
function lifeOf(thread) {
  return STATE_COLOURS.reduce((sum, [name]) => sum + thread[name], 0);
}

/**
 * @param {Thread} thread
 * @param {number} longest The life that fills the width.
 */
function stateBar(thread, longest) {
  return make("div", { className: "states" }, ...STATE_COLOURS.map(([name, colour]) => {
    const part = swatch(colour, name);
    part.style.width = `${100 * fraction(thread[name], longest)}%`;
    return part;
  }));
}

/** @param {Thread[]} threads */
function threadTable(threads) {
  const longest = threads.reduce((most, thread) => Math.max(most, lifeOf(thread)), 0);
  /** @param {Thread} thread */
  const links = ({ thread }) => [
    link("on CPU", () => openFlame({ thread: String(thread) })), " · ",
    link("off", () => openFlame({ thread: String(thread), event: OFF_CPU })),
  ];
  return table(threads, [
    { title: "Thread", value: ({ name }) => name || "(unnamed)" },
    { title: "Application", value: ({ app }) => app, style: "quiet" },
    numberColumn("TID", ({ thread }) => thread, String, "72px"),
    ...STATE_COLOURS.filter(([name]) => threads.some((thread) => thread[name])).map(([name]) =>
      numberColumn(name[0].toUpperCase() + name.slice(1),
        (/** @type {Thread} */ thread) => thread[name], duration, "96px")),
    numberColumn("Blocks", ({ blocks }) => blocks),
    numberColumn("Preempts", ({ preemptions }) => preemptions),
    { title: "Life", value: lifeOf, show: (thread) => [stateBar(thread, longest)], width: "20%" },
    { title: "Stacks", value: ({ thread }) => thread, show: links, width: "104px" },
  ], { name: "threads", order: "Running", limit: 20 });
}

/** @param {Team} team */
function teamSection({ app, process, duration: whole, serial, levels }) {
  const mean = fraction(levels.reduce((sum, level) => sum + level.threads * level.running, 0), whole);
  const heading = make("h2", {}, `Threads at once${app ? ` in ${app} (${process})` : ""}`,
    quiet(`${mean.toFixed(2)} running on average · serial for ${percent(fraction(serial, whole))} of the time`));
  if (data.contexts.some((context) => context.state === "serial"))
    heading.append(" ", link("What ran alone",
      () => openFlame({ state: "serial", process: String(process ?? "") })));
  const histogram = table(levels, [
    numberColumn("Threads", ({ threads }) => threads),
    numberColumn("Running", ({ running }) => running, duration),
    shareColumn("Of the time", ({ running }) => fraction(running, whole), ""),
    numberColumn("Runnable", ({ runnable }) => runnable, duration),
    shareColumn("Of the time", ({ runnable }) => fraction(runnable, whole), ""),
  ], { limit: 20 });
  histogram.className = "narrow";
  return [heading, histogram];
}

/** @param {Waits} waits */
export function threadsDocument(waits) {
  const { threads, teams } = waits;
  return [
    ...gapNotes(waits),
    make("h2", {}, "Threads", quiet("over the whole recording"),
      ...STATE_COLOURS.map(([name, colour]) =>
        make("span", { className: "quiet" }, swatch(colour, name), name))),
    threadTable(threads),
    ...teams.slice(0, USUAL_TEAMS).flatMap(teamSection),
    teams.length > USUAL_TEAMS ?
      note(`${teams.length - USUAL_TEAMS} less busy processes are in opreport --threads.`) : "",
  ];
}

/**
 * @param {string} title
 * @param {Futex[]} futexes
 */
function futexSection(title, futexes) {
  return [make("h2", {}, title), !futexes.length ? note("None were recorded.") : table(futexes, [
    numberColumn("Waited", ({ time }) => time, duration),
    numberColumn("Waits", ({ waits }) => waits),
    numberColumn("Longest", ({ longest }) => longest, duration),
    numberColumn("Threads", ({ threads }) => threads),
    { title: "Kind", value: ({ kind }) => kind, width: "84px" },
    { title: "Futex", value: ({ name }) => name, style: "code", width: "130px" },
    { title: "Process", value: ({ process, app }) => `${process} ${app}`, style: "quiet", width: "12%" },
    { title: "Mostly in", value: ({ stack }) => stack.map((id) => frames[id].name).join(" < ") },
  ], {
    name: "futexes", order: "Waited", limit: 15,
    key: ({ process, name }) => `${process} ${name}`,
    pick: ({ process, name }) => openFlame({ event: OFF_CPU, process: String(process), futex: name }),
  })];
}

/** @param {Waits} waits */
export function waitsDocument(waits) {
  /** @param {string} name */
  const stacksOf = (name) => link(name, () => openFlame({ event: OFF_CPU, state: name }));
  return [
    ...gapNotes(waits),
    note("Over the whole recording. Pick a futex for the stacks of its waiters, or see all time spent ",
      stacksOf("blocked"), " or ", stacksOf("preempted"), "."),
    ...futexSection("Contended locks", waits.futexes.filter(({ kind }) => kind === "lock")),
    ...futexSection("Other waits on futexes", waits.futexes.filter(({ kind }) => kind !== "lock")),
  ];
}
