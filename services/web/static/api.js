// The gateway's public API. Addresses are relative, so the page also works under a proxy's path.

import { askForKey, forgetKey, storedKey } from "./key.js";

const UNREACHABLE = "The server cannot be reached. Check that gopzoom serve is running.";
let unlocking = null;

class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export function videoUrl(id, part = "", query = {}) {
  const search = new URLSearchParams(query).toString();
  return `videos/${encodeURIComponent(id)}${part && `/${part}`}${search && `?${search}`}`;
}

const authorization = () => (storedKey() ? { Authorization: `Bearer ${storedKey()}` } : {});

function failure(status, body) {
  try {
    return new ApiError(status, JSON.parse(body).detail);
  } catch {
    return new ApiError(status, `The server, or a proxy before it, answered with status ${status}.`);
  }
}

function unreachable(error) {
  throw error instanceof TypeError ? new ApiError(0, UNREACHABLE) : error;
}

export async function send(method, path, { body, signal } = {}) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal }).catch(
    unreachable,
  );
  if (!response.ok) throw failure(response.status, await response.text());
  return response;
}

/** Gets the media cookie, asking for the key until the server takes it. Concurrent callers share one form. */
export function unlock() {
  const attempt = () =>
    send("POST", "session").catch(async (error) => {
      if (error.status === 401 && (await askForKey())) return attempt();
      throw error;
    });
  unlocking ??= attempt().finally(() => {
    unlocking = null;
    document.getElementById("forget-key").hidden = !storedKey();
  });
  return unlocking;
}

/** Forgets the key and the media cookie, which only the server can remove. One that it refuses opens nothing. */
export async function lock() {
  forgetKey();
  await send("DELETE", "session").catch((error) => {
    if (error.status !== 401) throw error;
  });
}

async function sendWithKey(method, path, options) {
  try {
    return await send(method, path, options);
  } catch (error) {
    if (error.status !== 401) throw error;
    await unlock();
    return send(method, path, options);
  }
}

export async function call(method, path, options) {
  const response = await sendWithKey(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

export const get = (path, signal) => call("GET", path, { signal });

/** Streams a question, and resolves to the whole reply. */
export async function ask(body, { signal, onStep, onToken }) {
  const response = await sendWithKey("POST", "ask", { body: { ...body, stream: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let [rest, event] = ["", ""];
  for (;;) {
    const { done, value } = await reader.read().catch(unreachable);
    if (done) throw new ApiError(0, "The server stopped before it answered. Ask again.");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const line of lines) {
      if (line.startsWith("event:")) event = line.slice(6).trim();
      if (!line.startsWith("data:")) continue;
      const data = JSON.parse(line.slice(5));
      if (event === "step") onStep(data);
      if (event === "token") onToken(data.text);
      if (event === "error") throw new ApiError(data.status, data.detail);
      if (event === "answer") return data;
    }
  }
}

/** `fetch` cannot report an upload's progress. */
export function upload(form, { signal, onProgress }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "videos");
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onload = () => {
      if (request.status < 300) resolve(JSON.parse(request.responseText));
      else reject(failure(request.status, request.responseText));
    };
    request.onerror = () => {
      reject(
        new ApiError(0, "The upload broke off. Check the server, the file's size, and that it is no folder."),
      );
    };
    request.onabort = () => reject(signal.reason);
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/** Runs `work` until `signal` aborts. `work` returns the seconds to wait; the function returned ends a wait. */
export function poll(work, signal) {
  let [wake, woken] = [() => {}, false];
  (async () => {
    while (!signal?.aborted) {
      woken = false;
      const pause_s = await work();
      if (woken) continue;
      await new Promise((resolve) => {
        wake = resolve;
        if (Number.isFinite(pause_s)) setTimeout(resolve, pause_s * (document.hidden ? 5000 : 1000));
      });
    }
  })();
  return () => {
    woken = true;
    wake();
  };
}
