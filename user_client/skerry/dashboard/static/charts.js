// Small SVG charts: a staircase for convergence and the front, and a chord diagram for migration.

const WIDTH = 360, HEIGHT = 240;
const PLOT = { left: 58, right: WIDTH - 20, top: 10, bottom: HEIGHT - 38 };
const MOST_ISLANDS = 24;

export const short = (value) => String(Number(Number(value).toPrecision(3)));

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

const picture = (label, children) =>
  shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }, ...children);

// Round ticks that span the values, and the place of a value between `start` and `end`.
function axis(values, start, end) {
  const low = Math.min(...values), high = Math.max(...values);
  const rough = (high - low || Math.abs(high) || 1) / 4, decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((multiple) => multiple * decade >= rough);
  const first = Math.floor(low / step), count = Math.max(Math.ceil(high / step) - first, 1);
  return {
    ticks: Array.from({ length: count + 1 }, (_, index) => (first + index) * step),
    place: (value) => start + ((end - start) * (value / step - first)) / count,
  };
}

export function staircase(all, xLabel, yLabel, { logarithmic = false, until = -Infinity } = {}) {
  const finite = all.filter((point) => point.every(Number.isFinite));
  if (!finite.length) return "Nothing yet.";
  const heights = finite.map(([, y]) => y);
  const logged = logarithmic && Math.min(...heights) > 0 && Math.max(...heights) > 100 * Math.min(...heights);
  const points = finite.map(([x, y]) => [x, logged ? Math.log10(y) : y]);
  const last = Math.max(points.at(-1)[0], until);
  const x = axis([points[0][0], last], PLOT.left, PLOT.right);
  const y = axis(points.map((point) => point[1]), PLOT.bottom, PLOT.top);
  const corners = points.map(([a, b], index) => (index ? `H${x.place(a)}V` : `M${x.place(a)} `) + y.place(b));
  const label = (tick) => String(Number(tick.toPrecision(6)));
  return picture(`${yLabel} by ${xLabel}`, [
    ...y.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${PLOT.left} ${y.place(tick)}H${PLOT.right}` }),
      shape("text", { x: PLOT.left - 6, y: y.place(tick) + 4, "text-anchor": "end" }, logged ? short(10 ** tick) : label(tick)),
    ]),
    ...x.ticks.map((tick) => shape("text", { x: x.place(tick), y: PLOT.bottom + 16, "text-anchor": "middle" }, label(tick))),
    shape("text", { x: (PLOT.left + PLOT.right) / 2, y: HEIGHT - 4, "text-anchor": "middle" }, xLabel),
    shape("text", { transform: `translate(10 ${PLOT.bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, yLabel),
    shape("path", { class: "line", d: `${corners.join("")}H${x.place(last)}` }),
    ...points.map(([a, b]) => shape("circle", { cx: x.place(a), cy: y.place(b), r: 2.5 })),
  ]);
}

// Islands on a ring, sized by authority, with a chord as thick as the migration between two.
// Of many, the winner and those whose emigrants were taken most are drawn.
export function chords(all, winner) {
  const sent = new Map();
  for (const [source, count] of all.flatMap((island) => Object.entries(island.sources))) {
    sent.set(Number(source), (sent.get(Number(source)) ?? 0) + count);
  }
  const influence = (island) => (island.number === winner ? Infinity : (sent.get(island.number) ?? 0));
  const islands = all.toSorted((a, b) => influence(b) - influence(a)).slice(0, MOST_ISLANDS).sort((a, b) => a.number - b.number);
  if (!islands.length) return "Nothing yet.";
  const spot = (index, radius) => {
    const angle = (2 * Math.PI * index) / islands.length;
    return [WIDTH / 2 + radius * Math.sin(angle), HEIGHT / 2 - radius * Math.cos(angle)];
  };
  const flows = islands.flatMap((island, to) =>
    islands.map((source, from) => ({ from, to, count: from === to ? 0 : (island.sources[source.number] ?? 0) })),
  ).filter((flow) => flow.count);
  const most = Math.max(...flows.map((flow) => flow.count));
  return picture("migration between islands", [
    ...flows.map(({ from, to, count }) =>
      shape("path", { class: "flow", "stroke-width": 0.3 + (5 * count) / most, d: `M${spot(from, 94)}Q${WIDTH / 2} ${HEIGHT / 2} ${spot(to, 94)}` },
        shape("title", {}, `${count} from island ${islands[from].number} to ${islands[to].number}`))),
    ...islands.flatMap((island, index) => {
      const [cx, cy] = spot(index, 94), [x, y] = spot(index, 115);
      const about = `island ${island.number}, role ${island.role}: ${island.emigrants} sent, ${island.immigrants} received, authority ${short(island.authority)}`;
      return [
        shape("circle", { cx, cy, r: 4.5 * Math.sqrt(island.authority), class: island.number === winner ? "winner" : "" }, shape("title", {}, about)),
        shape("text", { x, y: y + 4, "text-anchor": "middle" }, String(island.number)),
      ];
    }),
  ]);
}
