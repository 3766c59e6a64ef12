// The tree browser: one znode, and its children a page at a time.

import { ask, byId, bytes, count, fact, fill, make, moment, plural, visible } from "./page.js";

const PERMISSIONS = ["read", "write", "create", "delete", "admin"];
/** Of a name in the list. It is whole in the path, once it is opened. */
const SHOWN_NAME = 200;

let path = "/";
let headers = {};
/** Each is aborted when what it loads is no longer wanted. */
let [visit, listing] = [new AbortController(), new AbortController()];
let [data, stat, lastName] = [new Uint8Array(), null, ""];

const addressOf = (path) => `#${new URLSearchParams({ path })}`;

function link(to, ...children) {
  return Object.assign(make("a", "", ...children), { href: addressOf(to) });
}

/** Null, with the reason shown, if the server refuses. */
async function load(what, parameters, { signal }) {
  try {
    return await ask(what, { path, ...parameters }, { headers, signal });
  } catch (error) {
    if (!signal.aborted) {
      fill("refusal", `${error.message.replace(/^./, (first) => first.toUpperCase())}.`);
      byId("refusal").hidden = false;
      byId("listing").hidden = byId("details").hidden = true;
      ["data", "stat", "acl", "children"].forEach((id) => fill(id));
    }
    return null;
  }
}

function showCrumbs() {
  const names = path.split("/").slice(1).filter(Boolean);
  const crumb = (name, depth) => link(`/${names.slice(0, depth + 1).join("/")}`, make("bdi", "", visible(name)));
  fill("crumbs", link("/", "root"), ...names.flatMap((name, depth) => ["/", crumb(name, depth)]));
}

function hexDump(content) {
  const lines = [];
  for (let start = 0; start < content.length; start += 16) {
    const row = [...content.subarray(start, start + 16)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    lines.push(`${start.toString(16).padStart(8, "0")}  ${digits.padEnd(47)}  ${letters}`);
  }
  return lines.join("\n");
}

/** Null if the data is binary. A character that the end of a part cuts in two is left for later. */
function asText() {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    return data.includes(0) ? null : decoder.decode(data, { stream: data.length < stat.dataLength });
  } catch {
    return null;
  }
}

function showData() {
  const [text, isWhole] = [asText(), data.length >= stat.dataLength];
  const isHex = text === null || byId("as-hex").ariaPressed === "true";
  byId("as-hex").hidden = text === null || !data.length;
  byId("more-data").hidden = isWhole;
  byId("data").className = !data.length ? "faint" : isHex ? "hex" : "";
  fill("data", !data.length ? "No data" : isHex ? hexDump(data) : visible(text));
  const size = isWhole ? plural(data.length, "byte") : `the first ${bytes(data.length)} of ${bytes(stat.dataLength)}`;
  fill("data-size", text === null ? `${size}, binary` : size);
}

function showStatAndAcl({ acl, aclLength }) {
  const when = (time, zxid) => [time ? `${moment(time)} ` : "", make("span", "mono faint", zxid)];
  fill(
    "stat",
    fact("Created", ...when(stat.ctime, stat.czxid)),
    fact("Modified", ...when(stat.mtime, stat.mzxid)),
    fact("Children changed", ...when(0, stat.pzxid)),
    fact("Version of data, children, ACL", [stat.version, stat.cversion, stat.aversion].join(", ")),
    fact("Ephemeral owner", stat.ephemeralOwner ? make("span", "mono", stat.ephemeralOwner) : "none"),
  );
  const entry = ({ scheme, id, perms }) => {
    const granted = PERMISSIONS.filter((_, bit) => perms & (1 << bit));
    return fact(make("bdi", "mono", visible(`${scheme}:${id}`)), granted.length === 5 ? "all" : granted.join(", ") || "none");
  };
  fill("acl", ...acl.map(entry), aclLength > acl.length ? fact(`and ${count(aclLength - acl.length)} more`) : "");
}

async function loadData(offset) {
  const znode = await load("znode", { offset }, visit);
  if (!znode) return false;
  // Parts of two versions must not be joined.
  if (offset && znode.stat.mzxid !== stat.mzxid) return loadData(0);
  const part = Uint8Array.from(atob(znode.data), (letter) => letter.charCodeAt(0));
  const joined = new Uint8Array(offset + part.length);
  joined.set(data.subarray(0, offset));
  joined.set(part, offset);
  [data, stat] = [joined, znode.stat];
  showData();
  showStatAndAcl(znode);
  fill("child-count", count(stat.numChildren));
  return true;
}

function childItem({ name, readable, ephemeral, numChildren, dataLength }) {
  const label = make("bdi", "name mono", visible(name.slice(0, SHOWN_NAME)));
  const mark = !readable ? make("span", "pill warn", "no access") : ephemeral ? make("span", "pill", "ephemeral") : "";
  const note = numChildren ? plural(numChildren, "child", "children") : dataLength ? bytes(dataLength) : "";
  return make("li", "", link(`${path === "/" ? "" : path}/${name}`, label, mark, make("small", "", note)));
}

async function loadChildren(after) {
  listing.abort();
  listing = new AbortController();
  const [list, contains] = [byId("children"), byId("filter").value];
  list.ariaBusy = "true";
  const page = await load("children", { after, contains }, listing);
  if (!page) return;
  list.ariaBusy = "false";
  if (!after) list.replaceChildren();
  list.append(...page.children.map(childItem));
  if (!list.children.length) list.append(make("li", "faint", contains ? "No name contains that." : "None."));
  lastName = page.children.at(-1)?.name ?? after;
  byId("more-children").hidden = !page.more;
}

export async function open(to = path) {
  if (to !== path) byId("filter").value = "";
  [visit, listing].forEach((loading) => loading.abort());
  [path, visit] = [to, new AbortController()];
  showCrumbs();
  fill("children");
  byId("more-children").hidden = true;
  if (await loadData(0)) {
    byId("refusal").hidden = true;
    byId("listing").hidden = byId("details").hidden = false;
    byId("data").scrollTop = 0;
    await loadChildren("");
  }
}

/** With no user, it logs out. */
function logIn(user, password) {
  const encoded = btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)));
  headers = user ? { authorization: `Basic ${encoded}` } : {};
  byId("login").reset();
  byId("login").hidden = true;
  [byId("log-in").hidden, byId("log-out").hidden] = [Boolean(user), !user];
  fill("log-out", `Log out ${user}`);
  open();
}

function onSubmit(id, act) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act(Object.fromEntries(new FormData(event.target)));
  };
}

onSubmit("login", ({ user, password }) => logIn(user, password));
onSubmit("go", (fields) => {
  location.hash = addressOf(`/${fields.path.replace(/^\/|\/$/g, "")}`);
  byId("go").reset();
});
byId("log-in").onclick = () => {
  byId("login").hidden = !byId("login").hidden;
  byId("login").elements.user.focus();
};
byId("log-out").onclick = () => logIn("", "");
byId("refresh").onclick = () => open();
byId("filter").oninput = () => loadChildren("");
byId("more-children").onclick = () => loadChildren(lastName);
byId("more-data").onclick = () => loadData(data.length);
byId("as-hex").onclick = ({ target }) => {
  target.ariaPressed = String(target.ariaPressed !== "true");
  showData();
};
