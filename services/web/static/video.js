// The video view: the player, the timeline, the texts and the conversation.

import { get, poll, videoUrl } from "./api.js";
import { askPanel } from "./ask.js";
import { actions, facts, ingestState, isIngesting } from "./card.js";
import { empty, h, loading, notice, put } from "./dom.js";
import { momentHref } from "./pictures.js";
import { Playback } from "./playback.js";
import { player } from "./player.js";
import { shortcuts } from "./shortcuts.js";
import { textsPanel } from "./texts.js";
import { Timeline } from "./timeline.js";

const CLOSED = {
  queued: "Questions open once some of it is indexed.",
  processing: "Questions open once some of it is indexed.",
  failed: "Retry the ingest first.",
};

async function fetchContents(video, signal) {
  const [motion, memory, speech, screen] = await Promise.all([
    video.width ? get(videoUrl(video.id, "motion"), signal) : { blocks: [] },
    get(videoUrl(video.id, "memory"), signal),
    get(videoUrl(video.id, "transcript"), signal),
    get(videoUrl(video.id, "transcript", { source: "screen" }), signal),
  ]);
  return { ...memory, blocks: motion.blocks, speech: speech.segments, screen: screen.segments };
}

/** They open another camera at the same moment. */
function cameraLinks(video, playback) {
  const link = (id, index) => {
    const onclick = ({ target }) => (target.href = `#/videos/${id}?t=${playback.time_s.toFixed(2)}`);
    return id !== video.id && h("a.button.quiet", { href: `#/videos/${id}`, onclick }, `Camera ${index + 1}`);
  };
  return video.cameras.map(link);
}

/** `video` is kept up to date in place. */
function build(video, query, signal) {
  const moment = { start_s: Number(query.get("t")) || 0, end_s: Number(query.get("end")) || 0 };
  const playback = new Playback(video, moment.start_s, signal);
  const [screen, timeline, texts] = [
    player(video, playback, signal),
    new Timeline(video, playback, signal),
    textsPanel(video, playback),
  ];
  const play = (span) => {
    playback.playMoment(span);
    timeline.reveal(span);
    history.replaceState(null, "", `#/videos/${video.id}?t=${span.start_s}&end=${span.end_s}`);
    screen.element.scrollIntoView({ block: "nearest" });
  };
  const onCite = (moment) => {
    if (moment.video_id === video.id) play(moment);
    else location.hash = momentHref(moment); // another of its cameras
  };
  const panel = askPanel({ videoId: video.cameras[0], timeline, onCite, signal });
  const [state, problem] = [h("div.state"), h("div.state")];
  const heading = h(
    "div.heading",
    {},
    h("h1", { title: video.name }, video.name),
    h("span.muted", {}, facts(video)),
    cameraLinks(video, playback),
  );
  let [loadedStage, shown] = [null, null];

  const act = actions(problem, () => refresh());
  const refresh = poll(async () => {
    try {
      if (shown) Object.assign(video, await get(videoUrl(video.id), signal));
      if (shown !== JSON.stringify(video))
        put(
          state,
          ingestState(video, act),
          video.warnings.map((text) => notice(text, "warning")),
        );
      shown = JSON.stringify(video);
      panel.block(video.answerable ? "" : CLOSED[video.status]);
      if (loadedStage === null || (loadedStage !== video.stage && !video.waiting)) {
        const contents = await fetchContents(video, signal);
        screen.setBlocks(contents.blocks);
        timeline.setContents(contents);
        texts.setContents(contents);
        loadedStage = video.stage;
      }
      return isIngesting(video) ? 1 : Infinity;
    } catch (error) {
      loadedStage = null;
      texts.showError(error);
      return error.status === 401 || error.status === 404 ? Infinity : 3;
    }
  }, signal);

  document.title = `${video.name} · gopzoom`;
  shortcuts({ "/": panel.focus, q: panel.focus }, signal);
  if (moment.end_s > moment.start_s) play(moment);
  return [
    h("div.column", {}, heading, state, problem, screen.element, timeline.element, texts.element),
    panel.element,
  ];
}

export function videoView(id, query, signal) {
  const view = h("div.view.video", {}, loading("Loading the video"));
  const back = h("a.button.primary", { href: "#/" }, "Back to the library");
  get(videoUrl(id), signal).then(
    (video) => put(view, build(video, query, signal)),
    (error) => put(view, empty("This video cannot be opened", error.message, back)),
  );
  return view;
}
