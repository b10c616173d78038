// Names and reasons are users' text: they enter the page through textContent only.
const REFRESH_MS = 1000;
// Spelt out, since fetch refuses an address that inherits a password from the page's own.
const STATUS_URL = new URL("status", location.origin + location.pathname);
const $ = (selector, within = document) => within.querySelector(selector);
const cards = new Map();

// Only pictures on screen are fetched, so a site of hundreds costs the server no more than one of a dozen.
const onScreen = new Set();
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting) onScreen.add(target);
    else onScreen.delete(target);
    refreshPicture(target);
  }
});

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}

function addCard(name) {
  const card = $("#card").content.firstElementChild.cloneNode(true);
  const image = $("img", card);
  card.dataset.name = name;
  $(".name", card).textContent = name;
  image.alt = `Latest picture of ${name}`;
  image.onload = () => (image.hidden = false);
  image.onerror = () => (image.hidden = true);
  $("#cameras").append(card);
  observer.observe(card);
  cards.set(name, card);
  return card;
}

function refreshPicture(card) {
  const image = $("img", card);
  const { name, frames, pictured } = card.dataset;
  if (!onScreen.has(card) || !image.complete || frames === "0" || frames === pictured) return;
  card.dataset.pictured = frames;
  image.src = `picture?${new URLSearchParams({ camera: name, frames })}`;
}

function showCamera(camera) {
  const card = cards.get(camera.name) ?? addCard(camera.name);
  const state = camera.motion ? "motion" : camera.state;
  const troubles = ["dropped", "corrupt", "reconnects"].filter((key) => camera[key]);
  const count = (key) => `${camera[key].toLocaleString()}\u00a0${key}`;
  Object.assign(card.dataset, { state, frames: camera.frames });
  card.title = `${camera.source}\nWorker: ${camera.worker ?? "none"}`;
  $(".state", card).textContent = state;
  $(".reason", card).textContent = camera.reason;
  $(".stream", card).textContent = camera.width
    ? `${camera.width}×${camera.height} · ${camera.fps.toFixed(1)} frames/s · decoded on ${camera.decoder}`
    : camera.source;
  $(".counts", card).textContent = ["frames", ...troubles].map(count).join(" · ");
  refreshPicture(card);
}

function showEvent(event) {
  // A file's events count seconds from its start; a live camera's are in Unix time.
  const time = event.time > 1e9 ? new Date(event.time * 1000).toLocaleTimeString() : `${event.time.toFixed(1)} s`;
  return element("li", ...[time, event.camera, event.type.replace("_", " ")].map((text) => element("span", text)));
}

function showProblems(problems) {
  $("#problems").replaceChildren(...problems.map((text) => element("li", text)));
}

function applyFilter() {
  const wanted = $("#filter").value.toLowerCase();
  for (const [name, card] of cards) card.hidden = !`${name} ${card.dataset.state}`.toLowerCase().includes(wanted);
}

function show({ cameras, events, problems }) {
  const names = new Set(cameras.map((camera) => camera.name));
  for (const [name, card] of cards) {
    if (names.has(name)) continue;
    observer.unobserve(card);
    onScreen.delete(card);
    cards.delete(name);
    card.remove();
  }
  cameras.forEach(showCamera);
  applyFilter();
  const states = Object.entries(Object.groupBy(cameras, (camera) => camera.state));
  $("#summary").textContent =
    `${cameras.length} ${cameras.length === 1 ? "camera" : "cameras"}: ` +
    states.map(([state, group]) => `${group.length} ${state}`).join(", ");
  $("#events").replaceChildren(...events.toReversed().map(showEvent));
  showProblems(problems);
}

async function refresh() {
  const status = await fetch(STATUS_URL)
    .then((response) => response.json())
    .catch(() => null);
  document.body.classList.toggle("unreachable", !status);
  if (status) show(status);
  else showProblems(["The server does not answer. What you see is out of date."]);
  setTimeout(refresh, REFRESH_MS);
}

$("#filter").oninput = applyFilter;
refresh();
