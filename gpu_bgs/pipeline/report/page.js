// The report works without this script, which adds the filters and a player.
const $ = (selector, within = document) => within.querySelector(selector);
const tiles = [...document.querySelectorAll(".tiles li")];
const marks = document.querySelectorAll(".track a");
const [filters, dialog] = [$("#filters"), $("dialog")];
let playing;

filters.onsubmit = (event) => event.preventDefault();
filters.oninput = () => {
  const { zone, seconds, shown } = filters.elements;
  tiles.forEach((tile, index) => {
    const inZone = !zone.value || tile.dataset.zones.split(" ").includes(zone.value);
    tile.hidden = marks[index].hidden = !inZone || Number(tile.dataset.seconds) < Number(seconds.value);
  });
  shown.value = `${tiles.filter((tile) => !tile.hidden).length.toLocaleString()} of ${tiles.length.toLocaleString()} shown`;
};

function play(tile) {
  const link = $("a", (playing = tile));
  const picture = $("img", tile)?.cloneNode() ?? "";
  const video = Object.assign(document.createElement("video"), {
    controls: true,
    autoplay: true,
    muted: true,
  });
  const showPicture = () => {
    $("#unplayable").hidden = !video.isConnected;
    video.replaceWith(picture);
  };
  video.onerror = showPicture;
  // Given a picture format that it does not know, a browser may play the sound alone.
  video.onloadedmetadata = () => video.videoWidth || showPicture();
  // An event that crosses from one joined file to the next has a video for each.
  const videos = link.dataset.videos.split(" ").filter(Boolean);
  video.onended = () => videos.length && (video.src = videos.shift());
  video.onended();
  $("h2", dialog).textContent =
    `${$("h2", tile.closest("section")).textContent} · ${$("b", tile).textContent}`;
  $("#player").replaceChildren(video.src ? video : picture);
  $("#unplayable").hidden = true;
  $("#file").href = link.href;
  if (!dialog.open) dialog.showModal();
}

function step(by) {
  const shown = tiles.filter((tile) => !tile.hidden);
  const next = shown[shown.indexOf(playing) + by];
  if (next) play(next);
}

document.onclick = (event) => {
  const tile = event.target.closest(".tiles li");
  if (!tile || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  play(tile);
};
for (const button of dialog.querySelectorAll("[value]")) button.onclick = () => step(Number(button.value));
dialog.onkeydown = ({ key, target }) => {
  if (target.tagName !== "VIDEO" && /^Arrow(Left|Right)$/.test(key)) step(key === "ArrowLeft" ? -1 : 1);
};
dialog.onclose = () => $("#player").replaceChildren();
