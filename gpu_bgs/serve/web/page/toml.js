// A camera's shapes as lines for its table in the config.

// A JSON string is a TOML string too, but for the character DEL.
const quoted = (text) => JSON.stringify(text.toWellFormed()).replaceAll("\x7f", "\\u007f");
const key = (name) => (/^[\w-]+$/.test(name) ? name : quoted(name));
const array = (points) => `[${points.map(([x, y]) => `[${x}, ${y}]`).join(", ")}]`;

function hasArea(points) {
  const [[x0, y0], [x1, y1]] = points;
  return points.some(([x, y]) => Math.abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) > 1e-9);
}

/** What the server would refuse, or nothing. */
export function mistakeIn(shapes) {
  for (const shape of shapes) {
    const { kind, name, points } = shape;
    const twin = shapes.find((other) => other !== shape && other.kind === kind && other.name === name);
    if (name === "") return "Give each zone and line a name.";
    if (twin && name !== null) return `Two ${kind} are named ${name}.`;
    if (twin && !twin.points)
      return "This camera's excluded area is a mask image, so no polygon can be added to it.";
    if (!points) continue;
    if (kind === "lines" ? String(points[0]) === String(points[1]) : !hasArea(points)) {
      return `${name ?? "An excluded area"} has no size. Drag its points apart.`;
    }
  }
}

function assignment({ kind, name, points, settings = {} }) {
  const target = name === null ? kind : `${kind}.${key(name)}`;
  if (!points) return `# ${target} is a mask image: keep it as it is.`;
  const extras = Object.entries(settings).map(([setting, value]) => `, ${setting} = ${value}`);
  return `${target} = ${extras.length ? `{ points = ${array(points)}${extras.join("")} }` : array(points)}`;
}

export function toToml(camera, shapes) {
  const excluded = shapes.filter((shape) => shape.kind === "exclude" && shape.points);
  const others = shapes.filter((shape) => !excluded.includes(shape));
  const lines = [
    `# Under [cameras.${key(camera)}], in place of its zones, lines and exclude:`,
    ...others.map(assignment),
  ];
  if (excluded.length) lines.push(`exclude = [${excluded.map((shape) => array(shape.points)).join(", ")}]`);
  return `${lines.join("\n")}\n`;
}
