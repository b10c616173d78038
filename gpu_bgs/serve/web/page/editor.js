// Drawing zones, lines and excluded areas on the large picture. The result is TOML; the server is not changed.
import { $, element, setText } from "./dom.js";
import { drawShape, pixelsBetween, pointOf, svg } from "./stage.js";
import { mistakeIn, toToml } from "./toml.js";

// A press this many pixels from a point is meant for that point, even with a finger.
const REACH = 14;
const NOUNS = { zones: "zone", lines: "line", exclude: "excluded area" };
/** Each camera's drawing, kept until the page is reloaded. */
const drawings = new Map();
let camera, configured, shapes, unfinished, dragged;

export const isOpen = () => !$("#editor").hidden;

export function open(name, configuredShapes) {
  [camera, configured] = [name, configuredShapes];
  if (!drawings.has(name)) drawings.set(name, structuredClone(configured));
  shapes = drawings.get(name);
  $("#editor").hidden = false;
  svg.classList.add("drawing");
  showAll();
}

export function close() {
  unfinished = dragged = null;
  $("#editor").hidden = true;
  svg.classList.remove("drawing");
}

export function draw() {
  const drawn = shapes.map((shape) => drawShape(shape, { handles: true }));
  if (unfinished) drawn.push(drawShape(unfinished, { handles: true, closed: false }));
  $("#shapes").replaceChildren(...drawn);
}

function hint() {
  if (!unfinished) return "Add a shape, or drag a point to move it.";
  if (unfinished.kind === "lines") return "Click or tap the line's two ends.";
  return "Click or tap each corner. The first corner again, or Finish, closes the shape.";
}

function showResult() {
  const mistake = mistakeIn(shapes);
  setText($("#hint"), hint());
  setText($("#mistake"), mistake ?? "");
  $("#toml").value = mistake ? "" : toToml(camera, shapes);
  $("#copy").disabled = Boolean(mistake);
  $("#copy").textContent = "Copy TOML";
  $("#unfinished").hidden = !unfinished;
  $("#finish").disabled = !(unfinished?.points.length > 2);
  draw();
}

function listShape(shape) {
  const noun = NOUNS[shape.kind];
  if (!shape.points) return element("li", { className: shape.kind }, `${shape.name ?? noun} (a mask image)`);
  const name = element("input", { value: shape.name ?? "", ariaLabel: `Name of the ${noun}` });
  name.oninput = () => {
    shape.name = name.value.trim();
    showResult();
  };
  const remove = element("button", {}, "Delete");
  remove.onclick = () => {
    shapes.splice(shapes.indexOf(shape), 1);
    showAll();
  };
  return element(
    "li",
    { className: shape.kind },
    shape.kind === "exclude" ? element("span", {}, noun) : name,
    remove,
  );
}

function showAll() {
  $("#drawn").replaceChildren(...shapes.map(listShape));
  showResult();
}

function begin(kind) {
  if (unfinished?.points.length > 2) finish();
  let number = 1;
  while (shapes.some((shape) => shape.name === `${NOUNS[kind]}${number}`)) number += 1;
  unfinished = { kind, name: kind === "exclude" ? null : `${NOUNS[kind]}${number}`, points: [] };
  showResult();
}

function finish() {
  shapes.push(unfinished);
  unfinished = null;
  showAll();
}

function addPoint(point) {
  const { kind, points } = unfinished;
  const isNear = (other) => other && pixelsBetween(point, other) < REACH;
  // The second press of a double click falls on the last point.
  if (isNear(points[0]) || isNear(points.at(-1))) return points.length > 2 && finish();
  points.push(point);
  if (kind === "lines" && points.length === 2) finish();
  else showResult();
}

svg.onpointerdown = (event) => {
  if (!isOpen() || event.button) return;
  const point = pointOf(event);
  if (unfinished) return void addPoint(point);
  const inReach = shapes
    .flatMap((shape) => shape.points ?? [])
    .filter((each) => pixelsBetween(point, each) < REACH);
  [dragged] = inReach.sort((a, b) => pixelsBetween(point, a) - pixelsBetween(point, b));
  svg.setPointerCapture(event.pointerId);
};
svg.onpointermove = (event) => {
  if (!dragged) return;
  dragged.splice(0, 2, ...pointOf(event));
  showResult();
};
svg.onlostpointercapture = () => (dragged = null);

for (const button of document.querySelectorAll("[data-add]"))
  button.onclick = () => begin(button.dataset.add);
$("#finish").onclick = finish;
$("#undo").onclick = () => {
  if (!unfinished.points.pop()) unfinished = null;
  showResult();
};
$("#revert").onclick = () => {
  drawings.delete(camera);
  unfinished = null;
  open(camera, configured);
};
$("#copy").onclick = () => {
  // navigator.clipboard does not exist on a page that came over plain HTTP.
  $("#toml").select();
  if (document.execCommand("copy")) $("#copy").textContent = "Copied";
};
