// The panels that name keys.

import { badge, code, note, show, span, table } from "./elements.js";
import { bytes, clock, exact, micros } from "./units.js";

const keyOf = ({ key, db }) =>
  key === undefined ? "" : span("", span("muted", db ? `db ${db} ` : ""), code(key));

const sizeOf = ({ type, length }) => {
  if (type === undefined) return "";
  return type === "string" ? bytes(length) : `${exact(length)} elements`;
};

const PANELS = {
  hot: {
    columns: [["Key", "wide"], [""], ["Writes", "number"], ["Requests/s", "number"]],
    row: (key) => [
      keyOf(key),
      key.hot ? badge("warn", "hot") : "",
      `${key.write_percent}%`,
      exact(key.requests_per_second),
    ],
    empty: "No key stands out.",
  },
  big: {
    columns: [["Key", "wide"], ["Type"], ["Size", "number"], ["Memory", "number"]],
    row: (key) => [keyOf(key), key.type, sizeOf(key), bytes(key.memory)],
    empty: "No key is over a threshold.",
  },
  locks: {
    columns: [
      ["Name", "wide"],
      ["Owner"],
      ["Token", "number"],
      ["Time left", "number"],
      ["Waiting", "number"],
    ],
    row: (lock) => [
      code(lock.name),
      lock.shared ? badge("c2", `shared by ${lock.holders}`) : code(lock.owner),
      lock.token,
      micros(1000 * lock.ttl_ms),
      lock.waiters,
    ],
    empty: "No lock is held.",
  },
  slow: {
    columns: [["Time"], ["Command"], ["Key", "wide"], ["Size", "number"], ["Took", "number"]],
    row: (entry) => [
      clock(1000 * entry.time),
      code(entry.command),
      keyOf(entry),
      sizeOf(entry),
      micros(entry.microseconds),
    ],
    empty: "No command has been slow.",
  },
};

export function showKeys(lists) {
  for (const [id, { columns, row, empty }] of Object.entries(PANELS)) {
    if (lists[id] === undefined) show(id, note(`The user ${lists.user} may not see this.`));
    else if (lists[id] === null) show(id, note("The shards are busy or loading."));
    else show(id, table(columns, lists[id].map(row), empty));
  }
}

export function hideKeys() {
  document.getSelection().removeAllRanges();
  for (const id of Object.keys(PANELS)) show(id, note("Sign in to see this."));
}
