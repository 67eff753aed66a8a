// A video in the library, with the state of its ingest.

import { call, videoUrl } from "./api.js";
import { forgetConversation } from "./conversation.js";
import { button, h, iconButton, modal, notice, put } from "./dom.js";
import { clock, count, length, percent } from "./format.js";
import { thumbnail } from "./pictures.js";

export const isIngesting = (video) => video.status === "queued" || video.status === "processing";

export function facts(video) {
  return [video.width ? `${video.width}×${video.height}` : "Sound only", video.codec, ...video.collections]
    .filter(Boolean)
    .join(" · ");
}

/** Gives `act`, which runs a request, shows any failure in `problem`, and then refreshes. */
export function actions(problem, refresh) {
  return async (request) => {
    put(problem);
    await request().catch((error) => put(problem, notice(error.message)));
    refresh();
  };
}

export function ingestState(video, act) {
  const retry = () => act(() => call("POST", videoUrl(video.cameras[0], "retry")));
  if (video.status === "failed") return notice(video.error, "error", button("Retry", retry));
  if (video.waiting) return notice(`Ingest is waiting, and goes on by itself. ${video.waiting}`, "warning");
  if (!isIngesting(video)) return null;
  const place = video.queue_place ? `Number ${video.queue_place} in the queue` : "Waiting in the queue";
  const text = video.status === "queued" ? place : `Indexing: ${video.stage}`;
  const use = video.searchable ? " · searchable" : video.answerable && " · takes questions";
  return h(
    "div.ingest",
    {},
    h("span", {}, text, video.seconds_left && ` · about ${length(video.seconds_left)} left`, use),
    h("span.time", {}, percent(video.progress)),
    h("progress", { value: video.progress, "aria-label": `Ingest of ${video.name}` }),
  );
}

async function remove(video, act) {
  const text = h(
    "p",
    {},
    h("strong", {}, video.name),
    " and all that was learned from it leave the library.",
  );
  const choices = [
    button("Cancel", ({ target }) => target.closest("dialog").close()),
    h("button.danger", {}, "Delete"),
  ];
  if (
    !(await modal("Delete this video?", [text, h("p.muted", {}, "Your own file is not touched.")], choices))
  )
    return;
  act(() => call("DELETE", videoUrl(video.id)).then(() => forgetConversation(video.id)));
}

/** Gives a card and a function that brings it up to date, which leaves the keyboard's focus where it is. */
export function card(video, act) {
  const [cover, state] = [h("span.cover"), h("div.state")];
  const name = h("span.name", { title: video.name }, video.name);
  const details = h("span.muted");
  const element = h(
    "article.card",
    {},
    h("a", { href: `#/videos/${video.id}` }, cover, name),
    h(
      "div.about",
      {},
      details,
      iconButton("trash", `Delete ${video.name}`, () => remove(video, act)),
    ),
    state,
  );
  let shown = {};
  function update(latest) {
    if (JSON.stringify(latest) === JSON.stringify(shown)) return;
    if (latest.searchable !== shown.searchable) {
      const time_s = latest.searchable && latest.width ? latest.duration_s / 3 : null;
      const length = h("span.badge.time", {}, clock(latest.duration_s));
      cover.replaceChildren(thumbnail(latest.id, time_s, latest.width ? "film" : "sound"), length);
    }
    element.dataset.status = latest.status;
    name.textContent = latest.name;
    details.textContent =
      (latest.warnings.length ? `${count(latest.warnings.length, "warning")} · ` : "") + facts(latest);
    state.replaceChildren(ingestState(latest, act) ?? "");
    shown = latest;
  }
  return { element, update };
}
