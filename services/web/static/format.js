// Numbers as people read them.

export function clock(time_s) {
  const whole = Math.floor(Math.max(time_s, 0) + 0.001);
  const [hours, minutes, seconds] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60, whole % 60];
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(seconds)}` : `${minutes}:${two(seconds)}`;
}

export function range({ start_s, end_s }) {
  return clock(start_s) === clock(end_s) ? clock(start_s) : `${clock(start_s)}–${clock(end_s)}`;
}

export function length(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.ceil(seconds / 5) * 5} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const date = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
export const cameraWords = (camera) => camera.labels.join(", ").replaceAll("_", " ");
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
