// Keeps the status fresh, says so when it is not, and shows the view that the address names.
import * as camera from "./camera.js";
import * as cameras from "./cameras.js";
import { $, element, setText } from "./dom.js";
import * as history from "./history.js";
import { Refusal, getJson, oneAtATime } from "./server.js";
import { counted, moment } from "./words.js";

const REFRESH_MS = 1000;
// Each has `open(query)`, called when the address changes, and `update(status)`.
const VIEWS = { cameras, history, camera };

let view, status, heardAt;

function showProblems(problems) {
  if ($("#problems").textContent === problems.join("")) return;
  $("#problems").replaceChildren(...problems.map((text) => element("li", {}, text)));
}

function showOutOfDate(error) {
  document.body.classList.add("unreachable");
  setText($("#summary"), "State unknown");
  document.title = "No contact · gpu-bgs";
  const age = heardAt ? ` What you see is out of date: it is from ${moment(heardAt)}.` : "";
  let cause = "The server does not answer.";
  if (error instanceof Refusal) cause = `The server answers with error ${error.status}.`;
  if (error.status === 401) cause = "The token has changed. Reload this page, and sign in with the new one.";
  showProblems([cause + age]);
}

function showStatus() {
  const states = Object.entries(Object.groupBy(status.cameras, (each) => each.state));
  const tally = states.map(([state, group]) => `${group.length} ${state}`).join(", ");
  const down = status.cameras.filter((each) => each.state === "down").length;
  document.title = down ? `${down} down · gpu-bgs` : "gpu-bgs status";
  setText($("#summary"), `${counted(status.cameras.length, "camera")}: ${tally}`);
  view.update(status);
  document.body.classList.remove("unreachable");
  showProblems(status.problems);
}

const refresh = oneAtATime(async () => {
  try {
    status = await getJson("status");
  } catch (error) {
    return showOutOfDate(error);
  }
  heardAt = Date.now() / 1000;
  try {
    showStatus();
  } catch (error) {
    document.body.classList.add("unreachable");
    showProblems([`The page cannot show the server's answer, and may be out of date: ${error.message}`]);
  }
});

function route() {
  const [wanted, query] = location.hash.slice(1).split("?");
  const name = Object.hasOwn(VIEWS, wanted) ? wanted : "cameras";
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== `${name}-view`;
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  $("#event").close();
  view = VIEWS[name];
  view.open(new URLSearchParams(query));
  if (status) view.update(status);
}

addEventListener("hashchange", route);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
route();
refresh();
