// Numbers as people read them.

function scaled(value, base, units) {
  let at = 0;
  for (; value >= base && at + 1 < units.length; at++) value /= base;
  return `${Number(value.toFixed(value < 10 ? 1 : 0))}${units[at]}`;
}

export const count = (value) => scaled(value, 1000, ["", "k", "M", "G"]);
export const exact = (value) => value.toLocaleString("en");
export const bytes = (value) => scaled(value, 1024, [" B", " KB", " MB", " GB", " TB"]);
export const micros = (value) => scaled(value, 1000, [" µs", " ms", " s"]);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

export const duration = (seconds) =>
  seconds < 86400 ? scaled(seconds, 60, [" s", " min", " h"]) : `${Math.floor(seconds / 86400)} d`;
