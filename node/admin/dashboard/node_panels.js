// The panels that need no credentials.

import { columns, lines, meter, strip } from "./charts.js";
import { badge, code, html, note, show, span, table } from "./elements.js";
import { bytes, clock, count, duration, exact, micros, percent } from "./units.js";

const SLOTS = 16384;
const COLOURS = 6;

function showHeader(status) {
  const address = status.group.members.find((member) => member.self)?.address ?? "";
  document.title = `Holdfast ${address}`;
  document.getElementById("address").textContent = address;
  const badges = [
    badge("c0", status.role),
    status.ready ? badge("good", "ready") : badge("warn", status.not_ready_because),
  ];
  if (status.busy) badges.push(badge("bad", "a script is overdue"));
  if (!status.disk_ok) badges.push(badge("bad", "disk full or failed"));
  document.getElementById("badges").replaceChildren(...badges);
  const facts = {
    Keys: exact(status.keys),
    Clients: exact(status.clients),
    ...(status.locks !== undefined && { Locks: exact(status.locks) }),
    "Memory limit": status.maxmemory ? bytes(status.maxmemory) : "none",
    Term: status.group.term,
    Uptime: duration(status.uptime_seconds),
    Version: status.version,
  };
  const pair = ([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  document.getElementById("facts").replaceChildren(...Object.entries(facts).map(pair));
}

function showGroup({ members }) {
  const rows = members.map((member) => [
    span("", code(member.address), span("muted", member.self ? " this node" : "")),
    member.reachable
      ? badge(member.role === "primary" ? "c0" : "muted", member.role)
      : badge("bad", "unreachable"),
    member.kind,
    member.lag === null ? "–" : exact(member.lag),
  ]);
  const headings = [["Address", "wide"], ["Role"], ["Kind"], ["Lag", "number"]];
  show("group", table(headings, rows, "The group has yet to form."));
}

function showShards(shards) {
  const rows = shards.map(({ load, lookups_per_second, keys, memory }, i) => [
    i,
    meter(load, percent(load)),
    percent(load),
    count(lookups_per_second),
    count(keys),
    bytes(memory),
  ]);
  const numbers = ["CPU", "Lookups/s", "Keys", "Memory"].map((heading) => [heading, "number"]);
  show("shards", table([["Shard"], ["", "wide"], ...numbers], rows));
}

function showFailovers(changes) {
  const rows = changes
    .filter((change) => change.former !== null)
    .map(({ time_ms, former, primary, term }) => [
      html("span", { title: new Date(time_ms).toString() }, clock(time_ms)),
      code(`${former} → ${primary}`),
      term,
    ]);
  const headings = [["Time"], ["Primary", "wide"], ["Term", "number"]];
  show("failovers", table(headings, rows, "None since this node started."));
}

function showSlots(cluster) {
  document.getElementById("slots").hidden = cluster === null;
  if (cluster === null) return;
  const colour = (id) => `c${cluster.groups.findIndex((group) => group.id === id) % COLOURS}`;
  const name = (id) => span(colour(id), "■ ", code(id.slice(0, 8)));
  const part = (kind, { first, last }, what) => ({
    first,
    last,
    kind,
    title: `${first}–${last}: ${what}`,
  });
  const parts = [
    ...cluster.slots.map((range) => part(colour(range.group), range, range.group)),
    ...cluster.moves
      .filter((move) => move.running)
      .flatMap((move) => move.slots.map((range) => part("moving", range, `moving to ${move.to}`))),
  ];
  const groups = cluster.groups.map((group) => [
    span("", name(group.id), span("muted", group.self ? " this group" : "")),
    code(group.members.join(" ")),
    group.down ? badge("bad", "down") : badge("good", "up"),
    exact(group.slots),
  ]);
  const moves = cluster.moves.map((move) => [
    span("", name(move.from), " → ", name(move.to)),
    code(move.slots.map(({ first, last }) => `${first}–${last}`).join(" ")),
    badge(move.running ? "warn" : "muted", move.phase),
    move.total_keys ? `${count(move.keys)} of ${count(move.total_keys)}` : count(move.keys),
  ]);
  const groupHeadings = [["Group"], ["Members, primary first", "wide"], [""], ["Slots", "number"]];
  const moveHeadings = [["Move"], ["Slots", "wide"], ["Phase"], ["Keys", "number"]];
  show(
    "slots",
    strip(SLOTS, "The owner of each slot", parts),
    html(
      "div",
      { class: "slots-tables" },
      table(groupHeadings, groups, "This node is in no cluster yet."),
      table(moveHeadings, moves, "No move is known here. Each primary shows those of its group."),
    ),
  );
}

function showExpiries(byMinute) {
  const most = Math.max(...byMinute);
  if (most === 0) return show("expiries", note("No key expires in the next hour."));
  const describe = (keys, minute) => `${exact(keys)} keys in minute ${minute + 1}`;
  show("expiries", ...columns(byMinute, describe, `${exact(most)} keys a minute`, "in an hour"));
}

export function showStatus(status) {
  showHeader(status);
  showGroup(status.group);
  showShards(status.shards);
  showFailovers(status.primary_changes);
  showSlots(status.cluster);
  showExpiries(status.expiries_by_minute);
}

export function showHistory(points) {
  if (points.length === 0) return;
  show("throughput", ...lines(points, { commands_per_second: "commands/s" }, count, 10));
  show("latency", ...lines(points, { p99_us: "p99", p50_us: "median" }, micros));
  show("hit-rate", ...lines(points, { hit_rate: "of reads" }, percent));
  show("memory", ...lines(points, { memory: "data", resident: "resident" }, bytes));
  show("lag", ...lines(points, { lag: "log entries" }, count, 10));
}
