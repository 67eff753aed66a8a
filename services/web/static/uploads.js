// The queue of uploads. It outlives the library view, so that a video can be watched meanwhile.

import { upload } from "./api.js";
import { h, iconButton, notice, put } from "./dom.js";
import { percent } from "./format.js";

const SUBTITLES = /\.(srt|vtt|ass|ssa|sbv)$/i;
const UNRELATED = 3;
const stem = (file) => file.name.replace(/\.[^.]*$/, "").toLowerCase();

/** Fires `uploaded` for each file that the server took. */
export const uploadList = h("div.uploads");
let queue = Promise.resolve();

addEventListener("beforeunload", (event) => uploadList.querySelector(".upload") && event.preventDefault());

function refusal(file, reason) {
  const row = notice(
    `${file.name}: ${reason}`,
    "error",
    iconButton("cross", "Dismiss", () => row.remove()),
  );
  return row;
}

function enqueue(file, subtitles) {
  const control = new AbortController();
  const [bar, state] = [h("progress", { value: 0, "aria-label": file.name }), h("span.muted", {}, "Waiting")];
  const cancel = iconButton("cross", `Cancel the upload of ${file.name}`, () => {
    control.abort();
    row.remove();
  });
  const row = h("div.upload", {}, h("span.name", {}, file.name), state, bar, cancel);
  const form = new FormData();
  if (subtitles) form.append("subtitles", subtitles);
  form.append("file", file);
  const onProgress = (share) => {
    bar.value = share;
    put(state, share < 1 ? `Uploading ${percent(share)}` : "Checking the file");
  };
  uploadList.append(row);
  queue = queue.then(async () => {
    if (control.signal.aborted) return;
    try {
      onProgress(0);
      await upload(form, { signal: control.signal, onProgress });
      row.remove();
      uploadList.dispatchEvent(new Event("uploaded"));
    } catch (error) {
      row.replaceWith(refusal(file, error.message));
    }
  });
}

/** How well a subtitle file's name fits a video's, from 0 (the same) to UNRELATED. */
function misfit(file, video) {
  const name = stem(file);
  if (name === stem(video) || name === video.name.toLowerCase()) return 0;
  if (!name.startsWith(`${stem(video)}.`)) return UNRELATED;
  return /^(en|eng|english)([-_.]|$)/.test(name.slice(stem(video).length + 1)) ? 1 : 2;
}

/** Each video gets the subtitles that fit its name best. Only a lone video takes a file of another name. */
export function addFiles(files) {
  const videos = files.filter((file) => !SUBTITLES.test(file.name));
  const offers = files
    .filter((file) => SUBTITLES.test(file.name))
    .map((file) => {
      // `talk.2.en.srt` belongs to `talk.2.mp4` rather than to `talk.mp4`.
      const [video] = videos
        .filter((video) => misfit(file, video) < UNRELATED || videos.length === 1)
        .sort((a, b) => stem(b).length - stem(a).length || misfit(file, a) - misfit(file, b));
      return { file, video, misfit: video ? misfit(file, video) : UNRELATED };
    })
    .sort((a, b) => a.misfit - b.misfit);
  const paired = new Map();
  for (const { file, video } of offers) {
    if (!video)
      uploadList.append(refusal(file, "Add subtitles together with their video, under the same name."));
    else if (stem(file).endsWith(".forced"))
      uploadList.append(refusal(file, "Left out, since forced subtitles hold only part of the speech."));
    else if (paired.has(video))
      uploadList.append(refusal(file, `Left out, since ${paired.get(video).name} is used.`));
    else paired.set(video, file);
  }
  for (const video of videos) enqueue(video, paired.get(video));
}
