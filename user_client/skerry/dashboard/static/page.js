// Polls the cluster and draws it. Whatever the cluster says goes in as text, never as markup.

import { chords, short, staircase } from "./charts.js";

const REFRESH_MILLISECONDS = 1000;
const MOST_PARTS = 40;
const MOST_WORKERS = 50;

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

const cell = (...children) => element("td", {}, ...children);
const number = (text) => element("td", { className: "number" }, text);
const link = (id, text = id) => element("a", { href: `#${id}` }, text);

// Nodes that have not changed stay, so that a refresh takes away neither the focus nor a selection.
function fill(parent, children) {
  const nodes = children.map((child) => (child instanceof Node ? child : document.createTextNode(child)));
  nodes.forEach((node, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old.nodeName === "TR" && old.className === node.className) fill(old, [...node.childNodes]);
    else old.replaceWith(node);
  });
  while (parent.childNodes.length > nodes.length) parent.lastChild.remove();
}

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the dashboard does not answer; start it again");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function drawOverview({ jobs, older, workers }, chosen) {
  const having = (status) => jobs.filter((job) => job.status === status).length;
  fill(byId("totals"), [
    `${having("running")} running, ${having("queued")} queued; ${counted(workers.length, "worker")}, ` +
      `${sum(workers, "busy").toLocaleString("en")} of ${counted(sum(workers, "threads"), "thread")} busy`,
  ]);
  fill(byId("jobs"), jobs.map((job) =>
    element("tr", { className: job.id === chosen?.split(".")[0] ? "chosen" : "" },
      cell(link(job.id)),
      cell(job.kind),
      element("td", { className: job.status }, job.compiling ? "compiling" : job.status),
      cell(...(job.ended || !job.time_limit ? [] : [element("progress", { max: job.time_limit, value: job.seconds })]), `${job.seconds.toFixed(1)} s`),
      number(job.evaluations.toLocaleString("en")),
      number(job.best ? short(job.best.error) : ""),
      cell(job.failure ?? job.best?.text ?? ""))));
  fill(byId("older"), [older ? `${counted(older, "older job")} not shown.` : jobs.length ? "" : "No jobs yet."]);
  const others = Math.max(workers.length - MOST_WORKERS, 0);
  const listed = others ? workers.toSorted((a, b) => a.busy - a.threads - (b.busy - b.threads)) : workers;
  fill(byId("others"), [others ? `${counted(others, "other worker")} not shown; those with idle threads come first.` : ""]);
  fill(byId("workers"), listed.slice(0, MOST_WORKERS).map((worker) =>
    element("tr", {},
      cell(worker.id),
      cell(element("progress", { max: worker.threads || 1, value: worker.busy }), `${worker.busy} of ${worker.threads}`),
      number(worker.evaluations.toLocaleString("en")),
      cell(worker.jobs.join(", ")))));
}

function drawDetail({ progress, ending: { summary, front, findings, part } }) {
  const root = progress.id.split(".")[0];
  const parts = progress.parts ? `, ${progress.parts_ended} of ${counted(progress.parts, "part")} done` : "";
  fill(byId("name"), part ? [link(root, `Job ${root}`), `: ${part}`] : [`Job ${root}: ${progress.kind}`]);
  fill(byId("state"), [
    `${progress.status}, ${progress.seconds.toFixed(1)} s, ${counted(progress.evaluations, "candidate")}, ` +
      counted(progress.workers, "worker") + parts,
  ]);
  fill(byId("best"), [progress.failure ?? progress.best?.text ?? ""]);
  const first = Math.max(progress.parts_started - MOST_PARTS, 0);
  fill(byId("parts"), Array.from({ length: progress.parts_started - first }, (_, index) =>
    link(`${root}.${first + index}`, `part ${first + index + 1}`)));
  Object.assign(byId("report"), { hidden: !(progress.ended && findings), href: `jobs/${progress.id}/report` });
  Object.assign(byId("cancel"), { hidden: progress.ended || progress.status === "cancelled" || Boolean(part), value: root });
  byId("charts").hidden = !summary.improvements.length;
  const errors = summary.improvements.map((step) => [step.seconds, step.error]);
  fill(byId("convergence"), [staircase(errors, "seconds", "error", { logarithmic: true, until: progress.seconds })]);
  fill(byId("front"), [staircase(front.toReversed(), "size", "cost")]);
  fill(byId("migration"), [chords(summary.islands, summary.winner)]);
}

function complain(error) {
  Object.assign(byId("trouble"), { hidden: !error, textContent: error?.message ?? "" });
}

async function refresh() {
  try {
    const overview = await ask("api/overview");
    const chosen = location.hash.slice(1) || overview.jobs[0]?.id;
    drawOverview(overview, chosen);
    if (chosen) drawDetail(await ask(`api/jobs/${encodeURIComponent(chosen)}`));
    byId("detail").hidden = !chosen;
    complain(null);
  } catch (error) {
    complain(error);
  }
}

byId("cancel").onclick = ({ target: { value: job } }) => {
  if (confirm(`Stop job ${job}? Its result keeps the best model so far.`)) {
    location.hash = job;
    ask(`api/jobs/${job}/cancel`, { method: "POST" }).then(refresh, complain);
  }
};
onhashchange = refresh;

for (;;) {
  if (!document.hidden) await refresh();
  await new Promise((resume) => setTimeout(resume, REFRESH_MILLISECONDS));
}
