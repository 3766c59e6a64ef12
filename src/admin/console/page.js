// What the pages share. Text only ever becomes text nodes: nothing here parses markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export const fill = (id, ...children) => byId(id).replaceChildren(...children);

export const fact = (name, ...value) => make("div", "", make("dt", "", name), make("dd", "", ...value));

/** Spells out the characters that are invisible, or that reorder the text around them. */
export const visible = (text) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) => `\\u{${found.codePointAt(0).toString(16)}}`);

/** Throws an error with the server's reason. */
export async function ask(path, parameters = {}, { headers, signal } = {}) {
  const limits = [signal, AbortSignal.timeout(60_000)].filter(Boolean);
  const answer = await fetch(`api/${path}`, {
    headers: { ...headers, "zoolet-query": new URLSearchParams(parameters) },
    signal: AbortSignal.any(limits),
  });
  if (!answer.ok) throw new Error((await answer.text()).trim() || answer.statusText);
  return answer.json();
}

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const dateAndTime = new Intl.DateTimeFormat("sv", { dateStyle: "short", timeStyle: "medium" });

export const count = (number) => number.toLocaleString("en");
export const plural = (number, one, many = `${one}s`) => `${count(number)} ${number === 1 ? one : many}`;
export const rate = (number) => compact.format(number < 100 ? Math.round(number * 10) / 10 : number);
export const moment = (millis) => dateAndTime.format(millis);

function scaled(number, step, units) {
  let unit = 0;
  for (; Math.round(number) >= step && unit < units.length - 1; unit++) number /= step;
  return `${threeDigits.format(number)} ${units[unit]}`;
}

export const bytes = (number) => scaled(number, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const micros = (number) => scaled(number, 1000, ["µs", "ms", "s"]);

export function span(millis) {
  const [minutes, hours, days] = [60e3, 3600e3, 86400e3].map((unit) => Math.floor(millis / unit));
  if (days) return `${days} d ${hours % 24} h`;
  if (hours) return `${hours} h ${minutes % 60} min`;
  return minutes ? `${minutes} min` : `${Math.floor(millis / 1000)} s`;
}
