// ITT tasks and frames: how long they took, and on which threads.

import { link, make, note, quiet } from "./dom.js";
import { duration, fraction, grouped } from "./numbers.js";
import { openFlame } from "./selection.js";
import { change, state } from "./state.js";
import { numberColumn, shareColumn, table } from "./table.js";
/** @import { Column } from "./table.js" */
/** @import { Figures, Task } from "./types.js" */

/** @param {number} nanoseconds */
function halfOctave(nanoseconds) {
  return Math.floor(2 * Math.log2(Math.max(nanoseconds, 1)));
}

/**
 * Histograms on one logarithmic axis, so that the rows compare.
 * @param {Figures[]} all
 * @returns {Column<Figures>}
 */
function spreadColumn(all) {
  const starts = all.flatMap(({ spread }) => spread.map(([start]) => start));
  const least = starts.reduce((a, b) => Math.min(a, b), starts[0] ?? 0);
  const longest = all.reduce((most, figures) => Math.max(most, figures.longest), least);
  const first = halfOctave(least), steps = halfOctave(longest) - first + 1;
  /** @param {Figures} figures */
  function histogram({ spread }) {
    const tallest = Math.max(...spread.map(([, count]) => count));
    return make("div", { className: "spread" }, ...spread.map(([start, count]) => {
      const bar = make("i", { title: `${grouped(count)} from ${duration(start)}` });
      bar.style.left = `${100 * (halfOctave(start) - first) / steps}%`;
      bar.style.width = `${100 / steps}%`;
      bar.style.height = `${100 * count / tallest}%`;
      return bar;
    }));
  }
  return {
    title: "Spread", help: `From ${duration(least)} to ${duration(longest)}, logarithmic`,
    value: ({ median }) => median, show: (figures) => [histogram(figures)], width: "14%",
  };
}

/**
 * @param {string} title
 * @param {Figures[]} all
 * @returns {Column<Figures>[]}
 */
function figureColumns(title, all) {
  /**
   * @param {string} heading
   * @param {"mean" | "median" | "p90" | "p99" | "longest"} key
   * @returns {Column<Figures>}
   */
  const ofEnded = (heading, key) => ({
    ...numberColumn(heading, (/** @type {Figures} */ figures) => figures[key], duration, "76px"),
    show: (figures) => (figures.count > figures.open ? duration(figures[key]) : ""),
  });
  /** @type {Column<Figures>} */
  const share = shareColumn("Of thread", ({ covered, thread_time: whole }) => fraction(covered, whole), "84px");
  return [
    { title, value: ({ name }) => name || "(unnamed)" },
    numberColumn("Count", ({ count }) => count),
    numberColumn("Open", ({ open }) => open, grouped, "56px"),
    numberColumn("Total", ({ total }) => total, duration, "76px"),
    ofEnded("Mean", "mean"), ofEnded("Median", "median"), ofEnded("90%", "p90"),
    ofEnded("99%", "p99"), ofEnded("Longest", "longest"),
    spreadColumn(all),
    ...(all.some((figures) => figures.thread_time) ? [share] : []),
  ];
}

/** @param {Task[]} tasks */
function taskSection(tasks) {
  const picked = tasks.find(({ name }) => name === state.detail);
  /** @type {Column<Task>} */
  const samples = {
    ...numberColumn("Samples", (/** @type {Task} */ task) => task.samples),
    help: "Taken while it was the innermost task",
    show: (task) => (task.samples ? [link(grouped(task.samples), () => openFlame({ task: task.name }))] : ""),
  };
  return [
    make("h2", {}, "Tasks", quiet("over the whole recording")),
    table(tasks, [...figureColumns("Task", tasks), samples], {
      name: "tasks", order: "Total", limit: 25, key: ({ name }) => name,
      pick: ({ name }) => change({ detail: name }, true), isCurrent: (task) => task === picked,
    }),
    ...(picked ? [
      make("h2", {}, picked.name, quiet("by thread name")),
      table(picked.threads, figureColumns("Thread", picked.threads), { limit: 25 }),
    ] : [note("Pick a task for its threads, or its samples for their flame graph.")]),
  ];
}

/** @param {Task[]} all */
export function tasksDocument(all) {
  const tasks = all.filter((task) => !task.is_frame);
  const domains = all.filter((task) => task.is_frame);
  return [
    ...(tasks.length ? taskSection(tasks) : []),
    ...(domains.length ? [
      make("h2", {}, "Frames"),
      table(domains, figureColumns("Domain", domains), { name: "frames", order: "Total", limit: 25 }),
    ] : []),
  ];
}
