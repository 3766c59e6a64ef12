// Shows the page that the address names. A znode's path is in the fragment, so it can be linked to.

import { follow } from "./overview.js";
import { byId } from "./page.js";
import { open } from "./tree.js";

function route() {
  const path = new URLSearchParams(location.hash.slice(1)).get("path");
  for (const [page, isShown] of Object.entries({ overview: path === null, tree: path !== null })) {
    byId(page).hidden = !isShown;
    byId(`to-${page}`).ariaCurrent = isShown ? "page" : null;
  }
  if (path !== null) open(path);
}

addEventListener("hashchange", route);
route();
follow();
