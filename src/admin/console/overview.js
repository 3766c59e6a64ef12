// The first page: figures, charts, members and digests, from one request a second.

import { Chart } from "./chart.js";
import { ask, byId, bytes, count, fact, fill, make, micros, moment, plural, rate, span } from "./page.js";

const PERIOD_MS = 1000;
const TONES = { serving: "good", repaired: "good", paused: "warn", failed: "bad" };

const throughput = new Chart(byId("throughput"), ["Reads", "Writes", "Transactions"], rate);
const latency = new Chart(byId("latency"), ["Read p99", "Write p50", "Write p99"], micros);
const syncs = new Chart(byId("syncs"), ["p50", "p99"], micros);

const sum = (counts) => counts.reduce((a, b) => a + b, 0);

/** As Prometheus estimates it: evenly within a bucket. */
function quantile(share, counts, bounds) {
  let rank = share * sum(counts);
  if (!rank) return null;
  for (const [bucket, bound] of bounds.entries()) {
    const lower = bounds[bucket - 1] ?? 0;
    if (rank <= counts[bucket]) return lower + ((bound - lower) * rank) / counts[bucket];
    rank -= counts[bucket];
  }
  return bounds.at(-1);
}

function plot(now, before) {
  const time = performance.now();
  // After a restart the counters begin again.
  if (!now || !before || now.uptime <= before.uptime) {
    return [throughput, latency, syncs].forEach((chart) => chart.add(time, chart.names.map(() => null)));
  }
  const seconds = (now.uptime - before.uptime) / 1000;
  const added = (kind) => now.latency[kind].map((total, bucket) => total - before.latency[kind][bucket]);
  const [reads, local, synced] = ["read", "local", "sync"].map(added);
  const writes = added("write").map((total, bucket) => total + local[bucket]);
  const at = (share, counts) => quantile(share, counts, now.bounds);
  throughput.add(time, [sum(reads), sum(writes), now.transactions - before.transactions].map((it) => it / seconds));
  latency.add(time, [at(0.99, reads), at(0.5, writes), at(0.99, writes)]);
  syncs.add(time, [at(0.5, synced), at(0.99, synced)]);
}

function pill(role) {
  const tone = { leader: "leader", looking: "warn", repairing: "bad", stopped: "bad", unreachable: "bad" }[role];
  return make("span", `pill ${tone ?? "good"}`, role);
}

function showTiles(now) {
  const tile = (name, value, note) => fact(name, value, make("small", "", note));
  const voters = now.members.filter((member) => !member.observer);
  const voting = voters.filter((member) => member.report?.votes).length;
  const spare = voting - (voters.length >> 1) - 1;
  const margin = spare < 0 ? "no quorum" : spare ? `can lose ${spare}` : "none to spare";
  fill(
    "tiles",
    voters.length ? tile("Voters", `${voting} of ${voters.length}`, margin) : tile("Voters", "1", "a lone server"),
    tile("Znodes", count(now.znodes), `${count(now.ephemerals)} ephemeral`),
    tile("Data", bytes(now.dataBytes), now.diskBytes ? `${bytes(now.diskBytes.data)} in dataDir` : "in memory only"),
    tile("Sessions", count(now.sessions), `${plural(now.connections, "connection")} here`),
    tile("Watches", count(now.watches), "on this server"),
    tile("Outstanding", count(now.outstanding), "requests to answer"),
  );
}

function showMembers(now) {
  const alone = { id: now.id, address: "none", report: { role: now.role, zxid: now.zxid, votes: now.serving } };
  const row = ({ id, address, observer, report }) =>
    make(
      "tr",
      "",
      make("td", "", make("b", "", id), make("span", "faint", id === now.id ? " (this one)" : "")),
      make("td", "", pill(report?.role ?? "unreachable"), " ", report?.diskStalled ? make("span", "pill bad", "disk stalled") : ""),
      make("td", "mono", address),
      make("td", "", report?.votes ? "yes" : observer ? "never" : "not now"),
      make("td", "mono number", report?.zxid ?? "–"),
      make("td", "number", report?.lag == null ? "–" : count(report.lag)),
    );
  fill("members", ...(now.members.length ? now.members : [alone]).map(row));
}

/** The tone and the words. They claim only what this server has checked itself. */
function agreement({ role, serving, members, digest }) {
  if (role === "repairing") return ["bad", "Its state is in doubt. It answers no client until it is repaired."];
  if (digest.mode === "off") return ["warn", "Digests are off, so corruption would go unnoticed."];
  if (!serving) return ["warn", "Not in step with a leader, so there is nothing to agree with."];
  if (digest.mode === "online") return ["", "Digests are logged, for zoolet audit to compare."];
  const whose = role === "leader" || !members.length ? "the digest that it predicted" : "the leader’s digest";
  return ["good", `Agrees with ${whose}.`];
}

function showEvents(id, events, none) {
  const item = ({ time, kind, text }) => make("li", TONES[kind], text, make("time", "", moment(time)));
  const latestFirst = events.toSorted((a, b) => a.time - b.time).reverse();
  fill(id, ...(events.length ? latestFirst.map(item) : [make("li", "faint", none)]));
}

function showDigest(now) {
  const { digest } = now;
  const [tone, words] = agreement(now);
  byId("agreement").className = tone;
  fill("agreement", words);
  fill("digest-mode", digest.mode === "off" ? "off" : `${digest.mode}, ${digest.hash}`);
  fill(
    "digest",
    digest.mode === "off" ? "" : fact("Digest", make("span", "mono", digest.fingerprint)),
    fact("At zxid", make("span", "mono", now.zxid)),
    fact("Transactions checked", count(digest.checks)),
    fact("Clean scrubs", count(digest.scrubs)),
    fact("Divergences found", count(digest.divergences)),
    fact("Repairs", count(digest.repairs)),
  );
  const reports = digest.evidence.map(({ file, time }) => ({ time, text: `Wrote evidence/${file}` }));
  showEvents("incidents", [...now.incidents, ...reports], "None on record.");
}

function show(now) {
  document.title = `Server ${now.id}, ${now.role} · Zoolet`;
  fill("server", make("b", "", `Server ${now.id}`), pill(now.role), make("span", "faint", `up ${span(now.uptime)} · v${now.version}`));
  showTiles(now);
  showMembers(now);
  showDigest(now);
  showEvents("roles", now.roles, "None yet.");
}

export async function follow(before = null) {
  let [now, alarm] = [null, ""];
  // A tab that nobody looks at costs the server nothing.
  if (!document.hidden) {
    try {
      now = await ask("overview", {}, { signal: AbortSignal.timeout(8000) });
      if (!now.serving) alarm = `This server is not serving: ${now.failure ?? "it is looking for a leader"}.`;
    } catch (error) {
      alarm = `No answer from the server, so these figures are old (${error.message}).`;
    }
    fill("alarm", alarm);
    byId("alarm").hidden = !alarm;
    byId("overview").classList.toggle("stale", !now);
  }
  setTimeout(follow, PERIOD_MS, now);
  plot(now, before);
  if (now) show(now);
}
