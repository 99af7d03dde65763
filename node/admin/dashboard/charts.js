import { html, span, svg } from "./elements.js";

const canvas = (kind, width, label, ...shapes) =>
  svg(
    "svg",
    {
      class: kind,
      viewBox: `0 0 ${width} 100`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": label,
    },
    ...shapes,
  );

const scale = (left, right) => html("div", { class: "scale" }, span("", left), span("", right));

// The runs of points that have a value, so that a gap stays a gap.
function runs(points, field) {
  const found = [[]];
  for (const point of points) {
    if (point[field] === null) found.push([]);
    else found.at(-1).push(point);
  }
  return found.filter((run) => run.length > 0);
}

// `series` maps fields of the points to their labels. The first is the headline.
export function lines(points, series, format, leastTop = 1) {
  const fields = Object.keys(series);
  const last = points.at(-1);
  const width = Math.max(last.time_ms - points[0].time_ms, 30_000);
  const top = Math.max(leastTop, ...fields.flatMap((field) => points.map((p) => p[field] ?? 0)));
  const x = (point) => (1000 * (width - (last.time_ms - point.time_ms))) / width;
  const shapes = fields.flatMap((field, i) =>
    runs(points, field).map((run) => {
      const path = run.map((point) => `${x(point)},${99 - (97 * point[field]) / top}`).join(" ");
      const under = `${x(run[0])},100 ${path} ${x(run.at(-1))},100`;
      return svg(
        "g",
        { class: `c${i}` },
        svg("polygon", { class: "area", points: i === 0 ? under : "" }),
        svg("polyline", { class: "stroke", points: path }),
      );
    }),
  );
  const now = (field) => (last[field] === null ? "–" : format(last[field]));
  const [first, ...others] = fields;
  return [
    html(
      "p",
      { class: "headline" },
      span("figure", now(first)),
      span("c0", series[first]),
      ...others.map((field, i) => span(`c${i + 1}`, ` · ${now(field)} ${series[field]}`)),
    ),
    scale("", format(top)),
    canvas("lines", 1000, series[first], ...shapes),
    scale(`${Math.round(width / 1000)} s ago`, "now"),
  ];
}

export function columns(values, describe, topLabel, endLabel) {
  const top = Math.max(1, ...values);
  const shapes = values.map((value, i) => {
    const height = value === 0 ? 0 : Math.max(1, (100 * value) / top);
    const place = { x: i + 0.1, y: 100 - height, width: 0.8, height };
    return svg("rect", place, svg("title", {}, describe(value, i)));
  });
  return [
    scale("", topLabel),
    canvas("columns c0", values.length, topLabel, ...shapes),
    scale("now", endLabel),
  ];
}

export const meter = (share, label) =>
  canvas(
    `meter ${share > 0.85 ? "warn" : "c0"}`,
    1,
    label,
    svg("rect", { width: Math.min(share, 1), height: 100 }),
  );

// A part has `first`, `last`, `kind` and `title`.
export const strip = (size, label, parts) =>
  canvas(
    "strip",
    size,
    label,
    ...parts.map(({ first, last, kind, title }) =>
      svg(
        "rect",
        { class: kind, x: first, width: last - first + 1, height: 100 },
        svg("title", {}, title),
      ),
    ),
  );
