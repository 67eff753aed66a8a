// The library view: the videos, uploads, search, and questions about all of them.

import { get, poll } from "./api.js";
import { askPanel } from "./ask.js";
import { actions, card, isIngesting } from "./card.js";
import { button, empty, h, icon, loading, notice, put } from "./dom.js";
import { searchBox } from "./search.js";
import { shortcuts } from "./shortcuts.js";
import { addFiles, uploadList } from "./uploads.js";

const PAGE = 48;

function acceptDrops(view, signal) {
  const listen = (name, listener) => addEventListener(name, listener, { signal });
  listen("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    view.classList.add("dropping");
  });
  listen("dragleave", (event) => event.relatedTarget || view.classList.remove("dropping"));
  listen("drop", (event) => {
    view.classList.remove("dropping");
    if (event.dataTransfer.files.length) event.preventDefault();
    addFiles([...event.dataTransfer.files]);
  });
}

function shelf(welcome, onVideos, signal) {
  const [grid, state, problem] = [h("div.grid"), h("div", {}, loading("Loading the library")), h("div")];
  const cards = new Map();
  let limit = PAGE;
  const more = button(
    "Show more",
    () => {
      limit += PAGE;
      refresh();
    },
    "more",
  );

  const act = actions(problem, () => refresh());

  function show(videos) {
    for (const [id, { element }] of cards) {
      if (!videos.some((video) => video.id === id) && cards.delete(id)) element.remove();
    }
    videos.forEach((video, index) => {
      if (!cards.has(video.id)) cards.set(video.id, card(video, act));
      const { element, update } = cards.get(video.id);
      update(video);
      if (grid.children[index] !== element) grid.insertBefore(element, grid.children[index] ?? null);
    });
  }

  const refresh = poll(async () => {
    try {
      const { videos } = await get(`videos?limit=${limit + 1}`, signal);
      show(videos.slice(0, limit));
      const footer = videos.length > limit ? more : videos.length ? null : welcome;
      if (state.firstChild !== footer) put(state, footer);
      onVideos(videos);
      return videos.some(isIngesting) ? 0.7 : 5;
    } catch (error) {
      if (!cards.size) put(state, notice(error.message));
      return error.status === 401 ? Infinity : 3;
    }
  }, signal);
  uploadList.addEventListener("uploaded", refresh, { signal });
  return h("section.shelf", { "aria-label": "Videos" }, problem, grid, state);
}

export function libraryView(query, signal) {
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    addFiles([...picker.files]);
    picker.value = "";
  });
  const addButton = (label) => button([icon("upload"), label], () => picker.click(), "primary");
  const advice =
    "Any common format will do, minutes or hours long. Subtitles of the same name can come along.";
  const welcome = h(
    "div.welcome",
    {},
    icon("film"),
    empty("Drop videos here", advice, addButton("Choose files")),
  );
  const panel = askPanel({ signal });
  const explainWait = (videos) =>
    videos.length ? "Questions open once a video is ready." : "Add a video first.";
  const onVideos = (videos) =>
    panel.block(videos.some(({ answerable }) => answerable) ? "" : explainWait(videos));
  const videos = shelf(welcome, onVideos, signal);
  const search = searchBox(query.get("q"), (q) => {
    videos.hidden = Boolean(q);
    history.replaceState(null, "", q ? `#/?${new URLSearchParams({ q })}` : "#/");
  });
  const toolbar = h("div.toolbar", {}, h("h1", {}, "Library"), search.form, addButton("Add videos"), picker);
  const view = h(
    "div.view.library",
    {},
    h("div.column", {}, toolbar, uploadList, search.results, videos),
    panel.element,
  );
  acceptDrops(view, signal);
  shortcuts({ "/": () => search.input.focus(), q: panel.focus }, signal);
  return view;
}
