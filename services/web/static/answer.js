// A reply: how far to trust it, the answer, its evidence, and the steps that led to it.

import { videoUrl } from "./api.js";
import { h, icon } from "./dom.js";
import { count, date, percent, range } from "./format.js";
import { momentHref, momentThumbnail } from "./pictures.js";

const LOW_CONFIDENCE = 0.6;
const CITATIONS_SHOWN = 4;
const UNSEEN = { no: "Not seen", unknown: "Could not tell" };

function pill({ verdict, found, confidence, complete }) {
  if (!found) return { kind: "missing", symbol: "cross", label: UNSEEN[verdict] ?? "Not found" };
  if (confidence != null && confidence < LOW_CONFIDENCE)
    return { kind: "unsure", symbol: "warning", label: "Low confidence" };
  return { kind: complete ? "sure" : "partial", symbol: "check", label: "Found" };
}

export function stepRow(step) {
  return h(
    "li.step",
    {},
    h("span.tag", {}, step.step),
    h("span.detail", {}, step.detail),
    step.start_s != null && h("span.time", {}, range(step)),
    step.score != null && h("span.time.score", {}, step.score.toFixed(2)),
  );
}

function citationRow(citation, onCite) {
  const { video_id, video_name, start_s, end_s } = citation;
  const onclick = (event) => {
    if (!onCite || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    onCite(citation);
  };
  const place = [!onCite && video_name, citation.clock_time && date(citation.clock_time)]
    .filter(Boolean)
    .join(" · ");
  const words = h(
    "span.words",
    {},
    h("span.when", {}, icon("play"), h("span.time", {}, range(citation))),
    place && h("span.place", { title: place }, place),
    h("span.excerpt", { dir: "auto", title: citation.text }, citation.text),
  );
  const download = {
    href: videoUrl(video_id, "clip", { start_s, end_s }),
    download: `${video_name.replace(/\.\w+$/, "")} ${Math.floor(start_s)}-${Math.ceil(end_s)}s.mp4`,
    "aria-label": `Download the clip ${range(citation)}`,
    title: "Download this clip",
  };
  return h(
    "li.citation",
    {},
    h("a.moment", { href: momentHref(citation), onclick }, momentThumbnail(citation), words),
    h("a.button.quiet.square", download, icon("download")),
  );
}

function evidence(citations, onCite) {
  const list = (part) =>
    h(
      "ol.citations",
      {},
      part.map((citation) => citationRow(citation, onCite)),
    );
  const rest = citations.slice(CITATIONS_SHOWN);
  return [
    list(citations.slice(0, CITATIONS_SHOWN)),
    rest.length > 0 && h("details", {}, h("summary", {}, count(rest.length, "more moment")), list(rest)),
  ];
}

/** Without `onCite`, a citation is a link to its video. `onTrace` shows this reply's search. */
export function answerCard({ reply, options }, { onCite, onTrace }) {
  const { kind, symbol, label } = pill(reply);
  const cite = (citation) => {
    onTrace(reply);
    onCite(citation);
  };
  const { frames, model_calls, seconds } = reply.usage;
  const option = reply.choice && `${reply.choice}. ${options[reply.choice.charCodeAt(0) - 65]}`;
  const costs = [count(reply.trace.length, "step"), count(frames, "frame"), count(model_calls, "model call")];
  return h(
    `div.answer.${kind}`,
    {},
    h(
      "div.verdict",
      {},
      h(`span.pill.${kind}`, {}, icon(symbol), label),
      !reply.complete && h("span.pill.unsure", {}, icon("warning"), "Partly searched"),
      reply.found &&
        reply.confidence != null &&
        h("span.muted", {}, `${percent(reply.confidence)} confidence`),
    ),
    option && h("p.choice", {}, reply.found || reply.verdict === "no" ? option : `A guess, with no evidence: ${option}`),
    h("p.text", { dir: "auto" }, reply.answer),
    reply.citations.length > 0 && evidence(reply.citations, onCite && cite),
    h(
      "details.trace",
      { ontoggle: ({ target }) => target.open && onTrace?.(reply) },
      h("summary", {}, `${costs.join(" · ")} · ${seconds.toFixed(1)} s`),
      h("ol.steps", {}, reply.trace.map(stepRow)),
    ),
  );
}
