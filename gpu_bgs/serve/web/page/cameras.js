// The overview: a card for each camera, with those that are down first.
import { $, element, linkTo, setChildren, setText } from "./dom.js";
import { latestEvents } from "./events.js";
import { getPicture, oneAtATime } from "./server.js";
import { facts, stateOf, trouble } from "./words.js";

const STATES = ["all", "down", "motion", "up", "connecting", "ended"];
const cards = new Map();
const showLatest = latestEvents($("#events"));
let cameras = [];
let wantedState = "all";

// Only pictures on screen are fetched, so a site of hundreds costs the server no more than one of a dozen.
const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries)
    cards.get(target.dataset.name)?.setOnScreen(isIntersecting);
});

class Card {
  node = $("#card").content.firstElementChild.cloneNode(true);
  #onScreen = false;
  #frames = 0;
  #pictured = 0;

  constructor(name) {
    this.name = this.node.dataset.name = name;
    $(".name", this.node).textContent = name;
    $("a", this.node).href = linkTo("camera", { name });
    $("img", this.node).alt = `Latest picture of ${name}`;
    observer.observe(this.node);
  }

  show(camera, now) {
    this.#frames = camera.frames;
    this.node.dataset.state = stateOf(camera);
    this.node.title = `${camera.source}\nWorker: ${camera.worker ?? "none"}`;
    setText($(".state", this.node), stateOf(camera));
    setText($(".reason", this.node), trouble(camera, now));
    setText($(".facts", this.node), facts(camera));
    this.#refreshPicture();
  }

  setOnScreen(onScreen) {
    this.#onScreen = onScreen;
    this.#refreshPicture();
  }

  remove() {
    observer.unobserve(this.node);
    URL.revokeObjectURL($("img", this.node).src);
  }

  #refreshPicture = oneAtATime(async () => {
    const [frames, image] = [this.#frames, $("img", this.node)];
    if (!this.#onScreen || document.hidden || frames === this.#pictured) return;
    const picture = await getPicture({ camera: this.name }).catch(() => null);
    this.node.classList.toggle("stale", !picture);
    if (!picture) return;
    URL.revokeObjectURL(image.src);
    Object.assign(image, { src: URL.createObjectURL(picture), hidden: false });
    this.#pictured = frames;
  });
}

const collator = new Intl.Collator("en", { sensitivity: "base" });
// Upper case turns ß into SS. The collator then equates the letters that have no accent to strip, such as Ø.
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toUpperCase();

function hasEveryWord(name, words) {
  const text = plain(name);
  const isAt = (word, start) => collator.compare(text.slice(start, start + word.length), word) === 0;
  return words.every((word) => text.split("").some((_, start) => isAt(word, start)));
}

const isIn = (state, camera) => ["all", camera.state, stateOf(camera)].includes(state);

const stateButtons = STATES.map((state) => {
  const button = element("button", { value: state });
  button.onclick = () => {
    wantedState = state;
    applyFilters();
  };
  return button;
});

function applyFilters() {
  const words = plain($("#filter").value).split(/\s+/).filter(Boolean);
  const named = cameras.filter((camera) => hasEveryWord(camera.name, words));
  for (const button of stateButtons) {
    const state = button.value;
    const count = named.filter((camera) => isIn(state, camera)).length;
    setText(button, `${state} ${count}`);
    button.ariaPressed = state === wantedState;
    button.classList.toggle("alarming", state === "down" && count > 0);
    button.hidden = !count && state !== wantedState && ["connecting", "ended"].includes(state);
  }
  const shown = new Set(named.filter((camera) => isIn(wantedState, camera)));
  for (const camera of cameras) cards.get(camera.name).node.hidden = !shown.has(camera);
  $("#no-cameras").hidden = shown.size > 0;
}

export function open() {}

export function update(status) {
  cameras = status.cameras.toSorted((a, b) => (b.state === "down") - (a.state === "down"));
  const names = new Set(cameras.map((camera) => camera.name));
  for (const [name, card] of cards) {
    if (names.has(name)) continue;
    card.remove();
    cards.delete(name);
  }
  for (const name of names) if (!cards.has(name)) cards.set(name, new Card(name));
  setChildren(
    $("#cameras"),
    cameras.map((camera) => cards.get(camera.name).node),
  );
  applyFilters();
  for (const camera of cameras) cards.get(camera.name).show(camera, status.time);
  showLatest(status);
}

$("#states").append(...stateButtons);
$("#filter").oninput = applyFilters;
