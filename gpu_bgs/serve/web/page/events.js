// An event as an entry in a list, and in the dialog that shows its picture and its clip.
import { $, element, linkTo, setChildren } from "./dom.js";
import { getJson, mediaAddress, oneAtATime } from "./server.js";
import { LONGEST_FILE, began, headline, isFromFile, moment, when } from "./words.js";

const THUMBNAIL_SIDE = 480;
const DRAFT_SECONDS = 3;
const LATEST_TYPES = ["motion_start", "motion_end", "camera_down", "camera_up"];
const LATEST_COUNT = 12;
// How far past an event to look for the end of the motion that it was part of, in seconds.
const SEARCH_SPANS = [60, 3600, 86400];

const dialog = $("#event");
const eventOf = new WeakMap();
let entries = [];
let shownEntry;

/** The best picture so far of the motion that is going on at a camera, as fields for its event. */
function draftOf(status, name) {
  const snapshot = status.cameras.find((camera) => camera.name === name)?.snapshot;
  // A better frame replaces the file, but a browser reuses the image of an address that it has seen.
  return { snapshot, query: { draft: Math.floor(status.time / DRAFT_SECONDS) } };
}

export function entry(event, formatTime) {
  const picture = element("span", { className: "picture" });
  if (event.snapshot) {
    const src = mediaAddress(event.snapshot, { ...event.query, size: THUMBNAIL_SIDE });
    const image = element("img", {
      loading: "lazy",
      src,
      alt: `Best picture of the event on ${event.camera}`,
    });
    image.onerror = () => image.remove();
    picture.append(image);
  }
  const button = element(
    "button",
    {},
    picture,
    element("strong", {}, event.camera),
    element("span", { className: "what" }, headline(event)),
    element("time", {}, when(event, formatTime)),
  );
  const item = element("li", { className: event.clip ? "has-clip" : "" }, button);
  item.dataset.type = event.type;
  eventOf.set(item, event);
  button.onclick = () => {
    entries = [...item.closest("#history, .rows").querySelectorAll("li")];
    show(item);
  };
  return item;
}

/** Returns a function of the status that fills `list` with the latest events, of all cameras or of one. */
export function latestEvents(list) {
  let items = new Map();
  return oneAtATime(async (status, camera) => {
    const query = [...LATEST_TYPES.map((type) => ["type", type]), ["limit", 2 * LATEST_COUNT]];
    if (camera) query.push(["camera", camera]);
    // History is in the order of `time`, in which a file's events come after every live one.
    const pages = ["since", "until"].map((bound) => getJson("history", [...query, [bound, LONGEST_FILE]]));
    const found = (await Promise.all(pages).catch(() => null))?.flatMap((page) => page.events);
    if (!found) return;
    const arrival = (event) => (isFromFile(event) ? event.logged : event.time);
    found.sort((a, b) => arrival(b) - arrival(a));
    const isEndOf = (start, end) => end.camera === start.camera && end.start === start.time;
    const hasEnded = (event) => event.type === "motion_start" && found.some((end) => isEndOf(event, end));
    const events = found.filter((event) => !hasEnded(event)).slice(0, LATEST_COUNT);
    for (const event of events)
      if (event.type === "motion_start") Object.assign(event, draftOf(status, event.camera));
    const keyed = events.map((event) => [JSON.stringify(event), event]);
    items = new Map(keyed.map(([key, event]) => [key, items.get(key) ?? entry(event)]));
    setChildren(list, [...items.values()]);
  });
}

/** The `motion_end` of the motion that an event was part of, which names its files. Null if none has come since. */
async function motionAround(event) {
  if (event.type === "motion_end") return event;
  const since = began(event);
  for (const seconds of SEARCH_SPANS) {
    const query = { camera: event.camera, type: "motion_end", since, until: since + seconds, limit: 1000 };
    const { events } = await getJson("history", query);
    if (events.length) return events.findLast((end) => end.start <= event.time);
  }
  return null;
}

const note = (text) => element("p", { className: "empty" }, text);

/** Plays a clip or, of a long event, its pieces in turn. */
function player(clips) {
  const video = element("video", { controls: true, autoplay: true, muted: true, playsInline: true });
  const download = element("a", { download: "" }, "Download the clip");
  const problem = note("This browser cannot play the clip, or it is no longer kept.");
  const pieces = element("select", { ariaLabel: "Piece of the clip", hidden: clips.length === 1 });
  pieces.append(...clips.map((clip, index) => new Option(`Piece ${index + 1} of ${clips.length}`, clip)));
  const setPlayable = (playable) => ([video.hidden, problem.hidden] = [!playable, playable]);
  pieces.onchange = () => {
    video.src = download.href = mediaAddress(pieces.value);
    setPlayable(true);
  };
  video.onerror = () => setPlayable(false);
  // Given a picture format that it does not know, a browser may play the sound alone.
  video.onloadedmetadata = () => setPlayable(video.videoWidth > 0);
  video.onended = () => {
    if (pieces.selectedIndex === clips.length - 1) return;
    pieces.selectedIndex += 1;
    pieces.onchange();
  };
  pieces.onchange();
  return element("figure", {}, video, problem, pieces, " ", download);
}

function media({ snapshot, query, clip, clips = clip ? [clip] : [], camera }) {
  const parts = [];
  if (snapshot) {
    const src = mediaAddress(snapshot, query);
    const image = element("img", { src, alt: `Best picture of the event on ${camera}` });
    parts.push(
      element("figure", {}, image, element("a", { href: src, target: "_blank" }, "Open the picture")),
    );
    image.onerror = () => image.parentNode.replaceWith(note("The picture is no longer kept."));
  }
  if (clips.length) parts.push(player(clips));
  return parts.length ? parts : [note("No picture or clip was saved of this event.")];
}

async function mediaOf(event) {
  if (/^(camera|light)_/.test(event.type)) return [];
  const motion = await motionAround(event);
  if (motion) return media(motion);
  // With no later end, the event may belong to the motion that is going on.
  const draft = motion === null ? draftOf(await getJson("status"), event.camera) : {};
  return media({ camera: event.camera, ...draft });
}

async function show(item) {
  const event = eventOf.get((shownEntry = item));
  const facts = {
    Camera: element("a", { href: linkTo("camera", { name: event.camera }) }, event.camera),
    When: when(event),
    Found: isFromFile(event) && event.logged ? moment(event.logged) : undefined,
    Objects: (event.objects ?? [event.object ?? []].flat()).map((id) => `object ${id}`).join(", "),
    Reason: event.reason,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  $("#event-title").textContent = headline(event);
  $("#event-facts").replaceChildren(
    ...known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]),
  );
  $("#event-media").replaceChildren();
  $("#newer-event").disabled = item === entries[0];
  $("#older-event").disabled = item === entries.at(-1);
  if (!dialog.open) dialog.showModal();
  const parts = await mediaOf(event).catch(() => [note("The server does not answer.")]);
  if (shownEntry === item && dialog.open) $("#event-media").replaceChildren(...parts);
}

function step(by) {
  const item = entries[entries.indexOf(shownEntry) + by];
  if (item) show(item);
}

$("#newer-event").onclick = () => step(-1);
$("#older-event").onclick = () => step(1);
dialog.onclose = () => $("#event-media").replaceChildren();
dialog.onkeydown = ({ key, target }) => {
  if (!target.matches("video, select") && /^Arrow(Left|Right)$/.test(key)) step(key === "ArrowLeft" ? -1 : 1);
};
