// Past events by day, newest first. The filters live in the address, so that a search can be bookmarked.
import { $, element, linkTo, setText } from "./dom.js";
import { entry } from "./events.js";
import { Refusal, getJson, oneAtATime } from "./server.js";
import { day, isFromFile, timeOfDay } from "./words.js";

const PAGE_SIZE = 48;
const KINDS = {
  Motion: "motion_end",
  "Line crossings": "line_cross",
  "Zone entries and exits": "zone_enter zone_leave",
  Objects: "object_start object_stop object_move object_end",
  Outages: "camera_down camera_up camera_reset",
  "Light changes": "light_change",
  Everything: "all",
};

const form = $("#history-filters");
const fields = form.elements;
/** The events that the present filters have found, and where the next older page begins. */
let search;

// Without the names of its files, which the server leaves out once it has deleted them.
const keyOf = ({ snapshot, clip, clips, ...event }) => JSON.stringify(event);

function queryOf(filters) {
  const query = [["limit", PAGE_SIZE]];
  for (const [name, value] of filters) {
    if (name === "camera" || name === "zone") query.push([name, value]);
    // The fields are in local time, to the minute. "To" includes the whole of its minute.
    if (name === "since") query.push([name, new Date(value) / 1000]);
    if (name === "until") query.push([name, new Date(value) / 1000 + 59.999]);
  }
  const types = filters.get("type") ?? KINDS.Motion;
  return types === KINDS.Everything ? query : [...query, ...types.split(" ").map((type) => ["type", type])];
}

/** Puts an event at the top or the bottom of the list, under the heading of its day. */
function place(event, end) {
  const title = isFromFile(event) ? "From files" : day(event.time);
  let section = $("#history")[end === "prepend" ? "firstElementChild" : "lastElementChild"];
  if (section?.firstChild.textContent !== title) {
    section = element("section", {}, element("h2", {}, title), element("ol", { className: "tiles" }));
    $("#history")[end](section);
  }
  section.lastChild[end](entry(event, timeOfDay));
  search.keys.add(keyOf(event));
}

/** A page of the search, or nothing if it failed or the filters have changed meanwhile. */
async function fetchPage(asked, cursor) {
  const query = cursor ? [...asked.query, ["cursor", cursor]] : asked.query;
  const page = await getJson("history", query).catch((error) => error);
  if (asked !== search) return null;
  const failed = page instanceof Error;
  const problem = page instanceof Refusal ? page.message : "The server does not answer.";
  setText(
    $("#history-note"),
    failed ? problem : page.events.length || asked.keys.size ? "" : "No events match.",
  );
  return failed ? null : page;
}

function appendPage({ events, next }) {
  for (const event of events) place(event, "append");
  search.cursor = next;
  $("#older").hidden = !next;
}

async function loadNewest(asked) {
  const page = await fetchPage(asked);
  if (!page) return;
  const fresh = page.events.filter((event) => !asked.keys.has(keyOf(event)));
  if (fresh.length < page.events.length) return fresh.reverse().forEach((event) => place(event, "prepend"));
  // Nothing on this page is in the list, so there may be a gap between the two. Start again, unless that
  // would take away what someone has scrolled down to read.
  if (asked.keys.size && scrollY > 0) return;
  $("#history").replaceChildren();
  asked.keys.clear();
  appendPage(page);
}

function setOptions(select, anyLabel, names) {
  const chosen = search.filters.get(select.name) ?? "";
  const values = [...new Set(["", ...names, chosen])];
  if (String(values) !== String([...select.options].map((option) => option.value))) {
    select.replaceChildren(...values.map((value) => new Option(value || anyLabel, value)));
    select.value = chosen;
  }
}

export function open(filters) {
  const asked = {
    filters,
    query: queryOf(filters),
    keys: new Set(),
    loadNewest: oneAtATime(() => loadNewest(asked)),
  };
  search = asked;
  for (const name of ["camera", "zone", "since", "until"]) {
    const value = filters.get(name) ?? "";
    if (fields[name].value !== value) fields[name].value = value; // Setting it would interrupt typing.
  }
  fields.type.value = filters.get("type") ?? KINDS.Motion;
  $("#history").replaceChildren();
  $("#older").hidden = true;
  setText($("#history-note"), "Loading…");
}

export function update({ cameras }) {
  const chosen = cameras.filter((camera) => [null, camera.name].includes(search.filters.get("camera")));
  setOptions(
    fields.camera,
    "All cameras",
    cameras.map((camera) => camera.name),
  );
  setOptions(
    fields.zone,
    "Any zone",
    chosen.flatMap((camera) => camera.zones),
  );
  search.loadNewest();
}

fields.type.append(...Object.entries(KINDS).map(([label, types]) => new Option(label, types)));
form.onchange = () =>
  location.replace(
    linkTo(
      "history",
      [...new FormData(form)].filter(([, value]) => value),
    ),
  );
form.onsubmit = (event) => event.preventDefault();
$("#older").onclick = oneAtATime(async () => {
  const page = await fetchPage(search, search.cursor);
  if (page) appendPage(page);
});
