// Plays any ingested file on one clock, the video's own seconds.
//
// The original is played if it has one picture and one sound, and the browser times it as the library does. The rest go
// as a chain of clips that the server encodes: a short one after each seek, so that it starts soon, then longer ones,
// each loaded into a second element while the one before it plays.

import { send, videoUrl } from "./api.js";
import { h } from "./dom.js";
import { clamp } from "./format.js";

const BROWSER_CODECS = new Set(["h264", "hevc", "vp8", "vp9", "av1", "aac", "mp3", "opus", "vorbis", "flac"]);
const FIRST_PIECE_S = 6;
const LONGEST_PIECE_S = 24;
const CLOCK_TOLERANCE_S = 0.25;
const INSIDE_S = 0.002; // a time rounded to milliseconds must not land on the frame before it
const MEDIA_EVENTS = ["timeupdate", "seeking", "seeked", "waiting", "playing", "canplay"];

function hasSound(element) {
  return element.mozHasAudio ?? (element.audioTracks?.length ?? element.webkitAudioDecodedByteCount) > 0;
}

function isFaithful(element, video) {
  const sameShape =
    !video.width ||
    Math.abs(element.videoWidth / element.videoHeight / (video.width / video.height) - 1) < 0.02;
  const sameClock = Math.abs(element.duration - video.duration_s) < CLOCK_TOLERANCE_S;
  const seeks =
    element.seekable.length > 0 &&
    element.seekable.start(0) < CLOCK_TOLERANCE_S &&
    element.seekable.end(0) > 0;
  return sameShape && sameClock && seeks && (!video.has_audio || hasSound(element));
}

/** Fires `change` whenever the time or the state may have changed. */
export class Playback extends EventTarget {
  elements = [0, 1].map(() => h("video", { playsinline: true, preload: "auto" }));
  playing = false;
  error = null;
  #video;
  #piece = null; // what the first element holds
  #next = null; // what the second holds
  #target_s = null; // where to go once the first element has loaded
  #stop_s = Infinity;
  #frame = 0;

  constructor(video, start_s, signal) {
    super();
    this.#video = video;
    for (const element of this.elements) {
      const listen = (name, listener) =>
        element.addEventListener(name, () => element === this.#active && listener(), { signal });
      for (const name of MEDIA_EVENTS) listen(name, () => this.#tick());
      listen("loadeddata", () => this.#arrive());
      listen("ended", () => this.#advance());
      listen("error", () => this.#recover());
      // Media keys and headphones act on the element.
      listen(
        "pause",
        () => element.paused && !element.ended && this.#target_s === null && this.playing && this.pause(),
      );
      listen("play", () => element.paused || this.playing || this.play());
    }
    this.elements[1].hidden = true;
    signal.addEventListener("abort", () => {
      this.playing = false;
      for (const element of this.elements) unload(element);
    });
    start_s = this.#within(start_s);
    this.#open(
      BROWSER_CODECS.has(video.codec) && video.cameras.length === 1 && video.audio_tracks < 2
        ? { start_s: 0, end_s: video.duration_s, original: true }
        : this.#pieceAt(start_s),
      start_s,
    );
  }

  get #active() {
    return this.elements[0];
  }

  get time_s() {
    return this.#target_s ?? Math.min(this.#piece.start_s + this.#active.currentTime, this.#piece.end_s);
  }

  get waiting() {
    const needed = this.playing ? HTMLMediaElement.HAVE_FUTURE_DATA : HTMLMediaElement.HAVE_CURRENT_DATA;
    return !this.error && (this.#target_s !== null || this.#active.readyState < needed);
  }

  /** Sets a property, such as `muted`, on both elements. */
  set(properties) {
    for (const element of this.elements) Object.assign(element, properties);
    this.#tick();
  }

  seek(time_s) {
    time_s = this.#within(time_s);
    this.#stop_s = Infinity;
    const { start_s, end_s } = this.#piece;
    if (this.error || time_s < start_s || time_s >= end_s) this.#open(this.#pieceAt(time_s), time_s);
    else if (this.#target_s !== null) this.#target_s = time_s;
    else this.#active.currentTime = time_s - start_s + INSIDE_S;
    this.#tick();
  }

  /** Plays a range, and pauses on its last frame. */
  playMoment({ start_s, end_s }) {
    this.seek(start_s);
    this.#stop_s = end_s;
    this.#resume();
  }

  play() {
    if (this.time_s > this.#video.duration_s - 0.1) this.seek(0);
    else if (this.error) this.seek(this.time_s);
    this.#resume();
  }

  pause() {
    this.playing = false;
    this.#active.pause();
    this.#tick();
  }

  #resume() {
    this.playing = true;
    // A browser may refuse to play before the first click. Other refusals come from a newer seek.
    if (this.#target_s === null)
      this.#active.play().catch(({ name }) => name === "NotAllowedError" && this.pause());
    this.#tick();
  }

  #within(time_s) {
    return clamp(time_s, 0, this.#video.duration_s - 0.02);
  }

  #pieceAt(time_s, length_s = FIRST_PIECE_S) {
    const [start_s, duration_s] = [Math.floor(time_s), this.#video.duration_s];
    return { start_s, end_s: start_s + length_s + 1 < duration_s ? start_s + length_s : duration_s };
  }

  #url({ original, start_s, end_s }) {
    return original
      ? videoUrl(this.#video.id, "source")
      : videoUrl(this.#video.id, "clip", { start_s, end_s });
  }

  #open(piece, time_s) {
    [this.#piece, this.#next, this.#target_s, this.error] = [piece, null, time_s, null];
    unload(this.elements[1]);
    if (this.#video.width)
      this.#active.poster = videoUrl(this.#video.id, "thumbnail", { time_s: time_s.toFixed(2) });
    this.#active.src = this.#url(piece);
  }

  #arrive() {
    if (this.#target_s === null) return;
    if (this.#piece.original && !isFaithful(this.#active, this.#video)) return this.#recover();
    const offset_s = this.#target_s - this.#piece.start_s;
    if (offset_s > 0) this.#active.currentTime = offset_s + INSIDE_S;
    this.#target_s = null;
    if (this.playing) this.#resume();
    else this.#tick();
  }

  #prefetch() {
    const { start_s, end_s } = this.#piece;
    if (this.#next || end_s >= this.#video.duration_s) return;
    this.#next = this.#pieceAt(end_s, Math.min(2 * (end_s - start_s), LONGEST_PIECE_S));
    this.elements[1].removeAttribute("poster");
    this.elements[1].src = this.#url(this.#next);
  }

  #advance() {
    this.#prefetch();
    if (!this.#next) return this.pause();
    this.elements.reverse();
    [this.#piece, this.#next, this.#target_s] = [this.#next, null, this.#next.start_s];
    [this.#active.hidden, this.elements[1].hidden] = [false, true];
    if (this.#active.error) this.#recover();
    else if (this.#active.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA) this.#arrive();
    this.#tick();
  }

  async #recover() {
    const piece = this.#piece;
    if (piece.original) return this.#open(this.#pieceAt(this.time_s), this.time_s);
    // A media element does not tell what the server said.
    const reason = await send("GET", this.#url(piece)).then(
      () => "This browser could not play this part. It needs to support H.264 video.",
      (error) => error.message,
    );
    if (piece !== this.#piece) return;
    this.error = reason;
    this.pause();
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    if (this.playing && this.#target_s === null) {
      if (this.time_s >= this.#stop_s - 0.06) {
        this.#stop_s = Infinity;
        return this.pause();
      }
      this.#prefetch();
      this.#frame = requestAnimationFrame(() => this.#tick());
    }
    this.dispatchEvent(new Event("change"));
  }
}

function unload(element) {
  element.removeAttribute("src");
  element.load();
}
