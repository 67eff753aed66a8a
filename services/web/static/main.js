// Chooses the view from the address: `#/`, `#/?q=words` or `#/videos/ID?t=12&end=15`.

import { lock, unlock } from "./api.js";
import { button, empty, loading, notice, put } from "./dom.js";
import { libraryView } from "./library.js";
import { watchModels } from "./models.js";
import { videoView } from "./video.js";

const main = document.querySelector("main");
let view = new AbortController();

function route() {
  view.abort();
  view = new AbortController();
  const [, videoId, search] = location.hash.match(/^#\/(?:videos\/(\w+))?(?:\?(.*))?$/) ?? [];
  const query = new URLSearchParams(search);
  document.title = "gopzoom";
  put(main, videoId ? videoView(videoId, query, view.signal) : libraryView(query, view.signal));
  scrollTo(0, 0);
}

async function start() {
  put(main, loading("Connecting"));
  try {
    await unlock();
  } catch (error) {
    const locked = error.status === 401;
    const [title, text] = locked
      ? ["This library is locked", "It opens with its API key."]
      : ["No library", error.message];
    put(main, empty(title, text, button(locked ? "Enter the key" : "Try again", start, "primary")));
    return;
  }
  addEventListener("hashchange", route);
  route();
  watchModels(document.getElementById("banners"));
}

document.getElementById("forget-key").addEventListener("click", () =>
  lock().then(
    () => location.reload(),
    (error) => {
      view.abort();
      put(main, notice(`This browser can still read the videos. ${error.message} Then choose Forget key again.`));
    },
  ),
);
start();
