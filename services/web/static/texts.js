// The transcript, the chapters and the on-screen text, as lists that follow playback.

import { videoUrl } from "./api.js";
import { empty, h, icon, loading, notice, put } from "./dom.js";
import { clock } from "./format.js";
import { lastStarted } from "./spans.js";

const TABS = {
  speech: { label: "Transcript", none: "No speech was found" },
  chapters: { label: "Chapters", none: "There are no chapters" },
  screen: { label: "On-screen text", none: "No text was found on screen" },
};
const GROUP = 50; // the browser lays out only the groups of lines that are in sight
const HANDS_OFF_MS = 4000;

/** A speaker's name heads the first line of their turn, unless nobody else speaks. */
function withSpeakers(lines) {
  if (new Set(lines.map(({ speaker }) => speaker).filter(Boolean)).size < 2) return lines;
  return lines.map(({ speaker, text, ...rest }, index) => ({
    ...rest,
    title: speaker !== lines[index - 1]?.speaker && speaker,
    text: speaker && text.startsWith(`${speaker}: `) ? text.slice(speaker.length + 2) : text,
  }));
}

function line({ start_s, title, text }, index) {
  const words = h("span", { dir: "auto" }, title && h("strong", {}, title), text);
  return h(
    "button.line",
    { "data-index": index, tabindex: index ? -1 : 0 },
    h("span.time", {}, clock(start_s)),
    words,
  );
}

export function textsPanel(video, playback) {
  let [contents, tab, rows, current, touched] = [null, null, [], -1, -Infinity];
  const list = h("div.lines", {}, loading("Loading"));
  const tabs = Object.entries(TABS).map(([name, { label }]) =>
    h("button.tab", { name, onclick: () => open(name) }, label),
  );
  const download = h(
    "a.button.quiet",
    { hidden: true, download: `${video.name}.srt`, "aria-label": "Download as SRT" },
    icon("download"),
    h("span.wide", {}, "SRT"),
  );

  function open(name) {
    [tab, current, touched] = [name, -1, -Infinity];
    for (const control of tabs) control.ariaPressed = control.name === name;
    if (!contents) return;
    rows = withSpeakers(contents[name]).map(line);
    const groups = Array.from({ length: Math.ceil(rows.length / GROUP) }, (_, at) =>
      h("div.group", {}, rows.slice(at * GROUP, (at + 1) * GROUP)),
    );
    const none = empty(
      TABS[name].none,
      video.status === "ready" ? "" : "Ingest has not finished, so more may come.",
    );
    put(
      list,
      name === "chapters" && contents.summary && h("p.summary", { dir: "auto" }, contents.summary),
      rows.length ? groups : none,
    );
    download.hidden = name === "chapters" || !rows.length;
    download.href = videoUrl(video.id, "transcript", { format: "srt", source: name });
    list.scrollTop = 0;
    follow();
  }

  function follow() {
    const index = contents ? lastStarted(contents[tab], playback.time_s) : -1;
    if (index === current) return;
    for (const row of list.querySelectorAll("[aria-current]")) row.ariaCurrent = null;
    current = index;
    const row = rows[index];
    if (!row) return;
    row.ariaCurrent = "true";
    if (performance.now() - touched < HANDS_OFF_MS) return;
    tabStop(row);
    centre(row);
    requestAnimationFrame(() => requestAnimationFrame(() => centre(row))); // groups now in sight have their real height
  }

  function centre(row) {
    const offset = row.getBoundingClientRect().top - list.getBoundingClientRect().top;
    if (offset < 0 || offset + row.offsetHeight > list.clientHeight * 0.8)
      list.scrollTop += offset - list.clientHeight / 4;
  }

  /** The list is one stop for Tab. The up and down keys move within it. */
  function tabStop(row) {
    list.querySelector("[tabindex='0']").tabIndex = -1;
    row.tabIndex = 0;
  }

  for (const name of ["wheel", "touchmove", "pointerdown", "keydown"]) {
    list.addEventListener(name, () => (touched = performance.now()), { passive: true });
  }
  list.addEventListener("click", ({ target }) => {
    const row = target.closest(".line");
    if (row) playback.seek(contents[tab][row.dataset.index].start_s);
  });
  list.addEventListener("keydown", (event) => {
    const row = rows[Number(event.target.dataset.index) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!row) return;
    event.preventDefault();
    tabStop(row);
    row.focus();
  });
  playback.addEventListener("change", follow);
  return {
    element: h(
      "section.panel.texts",
      { "aria-label": "Transcript and chapters" },
      h("header", {}, h("div.tabs", {}, tabs), download),
      list,
    ),
    setContents(latest) {
      const keepTab = tab && (!contents || latest[tab].length);
      contents = latest;
      open(keepTab ? tab : (Object.keys(TABS).find((name) => latest[name].length) ?? "speech"));
    },
    showError: (error) => put(list, notice(error.message)),
  };
}
