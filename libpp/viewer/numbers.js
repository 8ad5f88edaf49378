// Numbers as text.

const GROUPED = new Intl.NumberFormat("en-US");

/** @param {number} count */
export function grouped(count) {
  return GROUPED.format(count);
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function fraction(part, whole) {
  return whole ? part / whole : 0;
}

/** @param {number} share From 0 to 1. */
export function percent(share) {
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`;
}

/**
 * A change of share, in percentage points.
 * @param {number} change
 */
export function points(change) {
  const text = Math.abs(change * 100).toFixed(2);
  return text === "0.00" ? "0" : (change > 0 ? "+" : "−") + text;
}

/** @type {[number, string][]} */
const TIME_UNITS = [
  [86400e9, "d"], [3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"],
];

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  // "90 s" reads better than "1.5 min".
  const [size, unit] = TIME_UNITS.find(
    ([size]) => nanoseconds >= size * (size > 1e9 ? 2 : 1)) ?? [1, "ns"];
  return nanoseconds ? `${Number((nanoseconds / size).toPrecision(3))} ${unit}` : "0";
}

/**
 * In the reader's time zone.
 * @param {number} milliseconds Since 1970.
 */
export function dateAndTime(milliseconds) {
  const offset = new Date(milliseconds).getTimezoneOffset() * 60000;
  return new Date(milliseconds - offset).toISOString().slice(0, 19).replace("T", " ");
}
