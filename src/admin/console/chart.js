// A line chart of the last minutes. Its legend has the latest values, or those under the pointer.

import { make } from "./page.js";

const SHORTEST_MS = 30_000;
const LONGEST_MS = 300_000;
const [LEFT, TOP, BOTTOM] = [50, 8, 20];

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** The least round number that is not below `value`. */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 1.5, 2, 2.5, 3, 4, 5, 10].find((factor) => factor * power >= value);
}

export class Chart {
  #samples = [];
  #pointer = null;

  constructor(place, names, format) {
    Object.assign(this, { names, format, legend: make("div", "legend"), plot: shape("svg", { role: "img" }) });
    this.plot.setAttribute("aria-label", `${names.join(", ")} over time`);
    place.append(make("div", "chart", this.legend, this.plot));
    this.plot.onpointermove = (event) => this.#point(event.clientX - this.plot.getBoundingClientRect().left);
    this.plot.onpointerleave = () => this.#point(null);
    new ResizeObserver(() => this.#draw()).observe(place);
  }

  /** One value for each series; null leaves a gap. */
  add(time, values) {
    this.#samples = [...this.#samples.filter((it) => time - it.time <= LONGEST_MS), { time, values }];
    this.#draw();
  }

  #point(x) {
    this.#pointer = x;
    this.#draw();
  }

  #draw() {
    const { width, height } = this.plot.getBoundingClientRect();
    if (!width) return;
    const samples = this.#samples;
    const end = samples.at(-1)?.time ?? 0;
    const length = Math.max(SHORTEST_MS, end - (samples[0]?.time ?? 0));
    const step = roundUp(Math.max(4, ...samples.flatMap((it) => it.values)) / 4);
    const x = (time) => width - 2 - ((end - time) / length) * (width - 2 - LEFT);
    const y = (value) => height - BOTTOM - (value / (4 * step)) * (height - BOTTOM - TOP);
    const label = (x, y, anchor, text) => shape("text", { x, y, "text-anchor": anchor }, text);

    const parts = [0, 1, 2, 3, 4].flatMap((line) => [
      shape("line", { x1: LEFT, x2: width, y1: y(line * step), y2: y(line * step) }),
      label(LEFT - 8, y(line * step) + 4, "end", line ? this.format(line * step) : "0"),
    ]);
    parts.push(label(LEFT, height - 3, "start", `${Math.round(length / 1000)} s ago`), label(width, height - 3, "end", "now"));
    this.names.forEach((_, series) => {
      const stretches = [[]];
      for (const { time, values } of samples) {
        if (values[series] === null) stretches.push([]);
        else stretches.at(-1).push([x(time), y(values[series])]);
      }
      for (const points of stretches.filter((it) => it.length)) {
        // The last point comes twice, so that a lone one is a dot.
        const trace = `M${points.join("L")}L${points.at(-1)}`;
        parts.push(
          shape("path", { class: `area series-${series}`, d: `${trace}V${y(0)}H${points[0][0]}Z` }),
          shape("path", { class: `trace series-${series}`, d: trace }),
        );
      }
    });

    let shown = samples.at(-1);
    if (shown && this.#pointer !== null) {
      const distance = (sample) => Math.abs(x(sample.time) - this.#pointer);
      shown = samples.reduce((best, it) => (distance(it) < distance(best) ? it : best));
      parts.push(shape("line", { class: "cursor", x1: x(shown.time), x2: x(shown.time), y1: TOP, y2: y(0) }));
    }
    this.plot.replaceChildren(...parts);
    this.legend.replaceChildren(
      ...this.names.map((name, series) => {
        const value = shown?.values[series] ?? null;
        return make("span", `series-${series}`, name, make("b", "", value === null ? "–" : this.format(value)));
      }),
    );
  }
}
