// The data that libpp/format/html*.c writes. It is private to the page, and
// this file is only read by the type checker.

/**
 * @typedef {object} Data
 * @property {string} command
 * @property {Recording} after
 * @property {Recording} [before] Of a differential.
 * @property {[number, number][]} slices Start and end, in ms since 1970.
 * @property {Record<string, string>[]} contexts What rows can be filtered by.
 * @property {[number, string | null, string | number][]} frames
 *   Kind, name, and the image or, if inlined, the frame of its function.
 * @property {number[]} stacks Threes: distance back to the parent, frame, site.
 * @property {number[]} rows Fives: context, slice from 1, stack, count, weight.
 * @property {number[]} arcs Fives: context, caller, callee, count, weight.
 * @property {[number, number, string?][]} sites File from 1, line, address.
 * @property {SourceFile[]} files
 * @property {HotFunction[]} hot
 * @property {Waits} [waits]
 * @property {Task[]} tasks
 */

/**
 * @typedef {object} Recording
 * @property {Record<"host" | "architecture" | "kernel" | "cpu", string>} machine
 * @property {number} [start_ms]
 * @property {number} [end_ms]
 * @property {Record<string, number>} left_out As in the JSON export.
 * @property {"none" | "whole" | "pairs"} stacks
 * @property {string} accounts The text of `opreport --stats`.
 * @property {Record<string, string>} units Of the weights, by event.
 */

/**
 * @typedef {object} SourceFile
 * @property {string} name
 * @property {string | null} trouble Completes a sentence that the name starts.
 * @property {Record<number, string>} lines Those near a site.
 */

/**
 * @typedef {object} HotFunction
 * @property {number} frame
 * @property {number} start The site of its first line.
 * @property {[string, string | null][]} assembly
 *   Address and text. An entry without text ends a stretch.
 * @property {string | null} trouble Why some of its image cannot be listed.
 */

/**
 * As in libpp/model/threads.h. Times are nanoseconds.
 * @typedef {object} Waits
 * @property {string} gaps What could not be recorded.
 * @property {Thread[]} threads
 * @property {Team[]} teams
 * @property {Futex[]} futexes
 */

/**
 * @typedef {Record<"app" | "name", string> & Record<"process" | "thread" | "running" |
 *   "preempted" | "blocked" | "unknown" | "blocks" | "preemptions", number>} Thread
 */

/**
 * @typedef {object} Team
 * @property {number} [process] Without it, the team is all that was recorded.
 * @property {string} [app]
 * @property {number} duration
 * @property {number} serial
 * @property {Record<"threads" | "running" | "runnable", number>[]} levels
 */

/**
 * Its `stack` has the innermost frames of its longest waits.
 * @typedef {Record<"app" | "name" | "kind", string> & {stack: number[]} &
 *   Record<"process" | "threads" | "time" | "waits" | "longest", number>} Futex
 */

/**
 * As in libop/store/tasks.h. `spread` has pairs: a least duration, and a count.
 * @typedef {{name: string, spread: [number, number][]} & Record<"count" | "open" | "total" |
 *   "mean" | "median" | "p90" | "p99" | "longest" | "covered" | "thread_time", number>} Figures
 */

/** @typedef {Figures & {is_frame: boolean, samples: number, threads: Figures[]}} Task */

export {};
