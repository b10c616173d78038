// One camera, large, with its zones, lines and objects.
import { $, element, linkTo, setText } from "./dom.js";
import * as editor from "./editor.js";
import { latestEvents } from "./events.js";
import { getJson, oneAtATime } from "./server.js";
import { drawObject, drawShape, objectName, svg } from "./stage.js";
import { counted, facts, stateOf, trouble } from "./words.js";

const REFRESH_MS = 400;
const [page, stage, image] = [$("#camera-view"), $("#stage"), $("#stage img")];
const showLatest = latestEvents($("#camera-events"));
let name, view;

function draw() {
  if (editor.isOpen()) editor.draw();
  else $("#shapes").replaceChildren(...(view?.shapes ?? []).map((shape) => drawShape(shape)));
  $("#boxes").replaceChildren(...(view?.objects ?? []).map(drawObject));
}

function listObject(thing) {
  const zones = thing.zones.length ? ` in ${thing.zones.join(", ")}` : "";
  return element(
    "li",
    {},
    element("strong", {}, objectName(thing)),
    ` ${thing.moving ? "moving" : "stopped"}${zones}`,
  );
}

const refresh = oneAtATime(async () => {
  if (page.hidden || document.hidden) return;
  const asked = name;
  const size = Math.round(Math.max(svg.clientWidth, svg.clientHeight, 320) * devicePixelRatio);
  const answer = await getJson("view", { camera: asked, size }).catch(() => null);
  if (asked !== name) return;
  stage.classList.toggle("stale", !answer);
  if (!answer) return;
  view = answer;
  if (view.picture) Object.assign(image, { src: view.picture, hidden: false });
  $("#objects").replaceChildren(...view.objects.map(listObject));
  $("#draw").disabled = false;
  draw();
});

function setDrawing(drawing) {
  if (drawing) editor.open(name, view.shapes);
  else editor.close();
  $("#watching").hidden = drawing;
  $("#draw").textContent = drawing ? "Stop drawing" : "Draw zones and lines";
  draw();
}

export function open(query) {
  [name, view] = [query.get("name") ?? "", null];
  Object.assign(image, { hidden: true, alt: `Latest picture of ${name}` });
  $("#camera-name").textContent = name;
  $("#camera-history").href = linkTo("history", { camera: name });
  $("#draw").disabled = true;
  for (const list of ["#objects", "#camera-events"]) $(list).replaceChildren();
  setDrawing(false);
  scrollTo(0, 0);
  refresh();
}

export function update(status) {
  const camera = status.cameras.find((each) => each.name === name);
  page.dataset.state = camera ? stateOf(camera) : "unknown";
  setText($("#camera-state"), page.dataset.state);
  setText(
    $("#camera-trouble"),
    camera ? trouble(camera, status.time) : "The config has no camera of this name.",
  );
  const work = camera?.frames ? ` · ${counted(camera.frames, "frame")} · decoded on ${camera.decoder}` : "";
  setText($("#camera-facts"), camera ? facts(camera) + work : "");
  showLatest(status, name);
}

image.onload = () => stage.style.setProperty("--shape", image.naturalWidth / image.naturalHeight);
$("#draw").onclick = () => setDrawing(!editor.isOpen());
new ResizeObserver(draw).observe(stage);
setInterval(refresh, REFRESH_MS);
