// Zones, lines and objects, drawn over the large picture. Points are fractions of the frame.
import { $, svgElement } from "./dom.js";

export const svg = $("#stage svg");
const SIDE_LABEL_DISTANCE = 22;

const toPixels = ([x, y]) => [x * svg.clientWidth, y * svg.clientHeight];

/** Text near a point, kept inside the picture. */
function label(text, [x, y], anchor = x > svg.clientWidth * 0.8 ? "end" : "start") {
  const within = (value, low, high) => Math.min(Math.max(value, low), high);
  const place = { x: within(x, 4, svg.clientWidth - 4), y: within(y, 14, svg.clientHeight - 5) };
  return svgElement("text", { ...place, "text-anchor": anchor }, text);
}

/** Names the two sides of a line as events do: looking from its first point to its second. */
function sideLabels([[x0, y0], [x1, y1]]) {
  const scale = SIDE_LABEL_DISTANCE / (Math.hypot(x1 - x0, y1 - y0) || 1);
  const beside = (sign) => [
    (x0 + x1) / 2 + sign * (y1 - y0) * scale,
    (y0 + y1) / 2 - sign * (x1 - x0) * scale + 4,
  ];
  return [label("left", beside(1), "middle"), label("right", beside(-1), "middle")];
}

/** One of `/view`'s shapes. It has `points` or, if it comes from a mask image, `outlines`. */
export function drawShape(
  { kind, name, points, outlines = [points] },
  { handles = false, closed = true } = {},
) {
  const paths = outlines.filter((path) => path.length).map((path) => path.map(toPixels));
  const group = svgElement("g", { class: kind });
  if (!paths.length) return group;
  const [x, y] = paths[0].reduce((top, point) => (point[1] < top[1] ? point : top));
  const end = closed && kind !== "lines" ? "Z" : "";
  group.append(svgElement("path", { d: paths.map((path) => `M${path.join("L")}${end}`).join("") }));
  group.append(label(name ?? "excluded", [x + 6, kind === "lines" ? y - 10 : y + 18]));
  if (kind === "lines" && paths[0].length > 1) group.append(...sideLabels(paths[0]));
  if (handles && points) group.append(...paths[0].map(([cx, cy]) => svgElement("circle", { cx, cy, r: 7 })));
  return group;
}

export const objectName = (thing) => `${thing.label ?? "object"} ${thing.id}`;

export function drawObject(thing) {
  const [[x, y], [width, height]] = [toPixels(thing.box.slice(0, 2)), toPixels(thing.box.slice(2))];
  const parts = [svgElement("rect", { x, y, width, height }), label(objectName(thing), [x, y - 6])];
  return svgElement("g", { class: thing.moving ? "moving" : "stopped" }, ...parts);
}

export function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = svg.getBoundingClientRect();
  const fraction = (value) => Number(Math.min(Math.max(value, 0), 1).toFixed(3));
  return [fraction((clientX - left) / width), fraction((clientY - top) / height)];
}

export const pixelsBetween = (a, b) => Math.hypot(...toPixels([a[0] - b[0], a[1] - b[1]]));
