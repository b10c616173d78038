// How times, cameras and events are put into words.

export const counted = (count, noun) => `${count.toLocaleString()}\u00a0${noun}${count === 1 ? "" : "s"}`;

export function span(seconds) {
  if (seconds < 10) return `${Math.max(seconds, 0).toFixed(1)}\u00a0s`;
  if (seconds < 120) return `${Math.round(seconds)}\u00a0s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}\u00a0min`;
  return seconds < 172800
    ? `${Math.round(seconds / 3600)}\u00a0h`
    : counted(Math.round(seconds / 86400), "day");
}

export const day = (time) => new Date(time * 1000).toLocaleDateString([], { dateStyle: "full" });
export const timeOfDay = (time) => new Date(time * 1000).toLocaleTimeString();

/** A Unix time, with its date unless that is today. */
export function moment(time) {
  if (day(time) === day(Date.now() / 1000)) return timeOfDay(time);
  return new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
}

export const stateOf = (camera) => (camera.motion ? "motion" : camera.state);

/** Since when a camera is down and why, or nothing. `now` is by the server's clock. */
export function trouble(camera, now) {
  if (camera.state !== "down") return "";
  return `Down since ${moment(camera.since)} (${span(now - camera.since)}). ${camera.reason}`;
}

export function facts(camera) {
  const stream = camera.width ? [`${camera.width}×${camera.height}`] : [camera.source];
  if (camera.state === "up") stream.push(`${camera.fps.toFixed(1)}\u00a0frames/s`);
  const losses = ["dropped", "corrupt"].filter((key) => camera[key]);
  stream.push(...losses.map((key) => `${camera[key].toLocaleString()}\u00a0${key}`));
  if (camera.reconnects) stream.push(counted(camera.reconnects, "reconnect"));
  return stream.join(" · ");
}

// A live camera's events are in Unix time. A file's count seconds from its start.
export const LONGEST_FILE = 1e9;
export const isFromFile = (event) => event.time < LONGEST_FILE;
export const began = (event) => event.start ?? event.time;

export function when(event, format = moment) {
  return isFromFile(event) ? `${began(event).toFixed(1)}\u00a0s into the file` : format(began(event));
}

const HEADLINES = {
  motion_end: (event) => `Motion for ${span(event.duration)}`,
  motion_start: () => "Motion began",
  line_cross: (event) => `Crossed ${event.line} to the ${event.direction}`,
  zone_enter: (event) => `Entered ${event.zone}`,
  zone_leave: (event) => `Left ${event.zone}`,
  object_start: () => "Object appeared",
  object_stop: () => "Object stopped",
  object_move: () => "Object moved on",
  object_end: (event) => `${event.label ?? "Object"} gone after ${span(event.duration)}`,
  camera_down: () => "Went down",
  camera_up: () => "Came up",
  camera_reset: (event) => `Now sends ${event.width}×${event.height}`,
  light_change: () => "Light changed",
};

export function headline(event) {
  const zones = event.zones?.length ? ` in ${event.zones.join(", ")}` : "";
  return (HEADLINES[event.type]?.(event) ?? event.type.replaceAll("_", " ")) + zones;
}
