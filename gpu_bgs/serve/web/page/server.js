// Requests to the server. Each has a time limit, since a hung server or a dropped link never answers.

const TIMEOUT_MS = 4000;
// A browser opens six connections to a server. Pictures that hang must leave some for the status.
const PICTURES_AT_ONCE = 3;

/** Spelt out, since fetch refuses an address that inherits a password from the page's own. */
export function address(route, query = {}) {
  const url = new URL(route, location.origin + location.pathname);
  url.search = new URLSearchParams(query);
  return url;
}

export const mediaAddress = (path, query) =>
  address(`media/${path.split("/").map(encodeURIComponent).join("/")}`, query);

/** The server answered, but not with what was asked for. */
export class Refusal extends Error {
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

async function request(route, query) {
  // With this header a wrong token gets a plain 401. A password prompt would hold the request up.
  const headers = { "X-Requested-With": "fetch" };
  const response = await fetch(address(route, query), { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export const getJson = async (route, query) => (await request(route, query)).json();

let picturesInFlight = 0;
const waiting = [];

export async function getPicture(query) {
  if (picturesInFlight < PICTURES_AT_ONCE) picturesInFlight += 1;
  else await new Promise((start) => waiting.push(start));
  try {
    return await (await request("picture", query)).blob();
  } finally {
    if (waiting.length) waiting.shift()();
    else picturesInFlight -= 1;
  }
}

/** Wraps a task so that a call does nothing while the last one still runs. */
export function oneAtATime(task) {
  let running = false;
  return async (...parameters) => {
    if (running) return;
    running = true;
    try {
      await task(...parameters);
    } finally {
      running = false;
    }
  };
}
