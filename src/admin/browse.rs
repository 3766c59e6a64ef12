//! The tree as a client with the request's identities could read it, a bounded piece at a time.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::StatusCode;
use hyper::http::request::Parts;
use serde_json::{Value, json};

use super::guard;
use super::site::{Outcome, Refusal, Site};
use crate::model::{Acl, Credentials, Perms, SessionId, path};
use crate::tree::{Tree, Znode};

const DATA_BYTES: usize = 64 << 10;
const ACL_ENTRIES: usize = 100;
const PAGE_NAMES: usize = 100;
/// What the engine goes through in one inquiry, in bytes of names.
const SLICE_BYTES: usize = 256 << 10;
/// What a child costs to reach, in the same measure.
const CHILD_WEIGHT: usize = 32;

/// Empty if it is not given. The query may come in a header, as no URL holds the longest paths.
fn parameter(request: &Parts, name: &str) -> String {
    let in_url = request.uri.query().unwrap_or_default().as_bytes();
    let query = request.headers.get("zoolet-query").map_or(in_url, |it| it.as_bytes());
    let mut all = form_urlencoded::parse(query);
    all.find(|(key, _)| key == name).map(|(_, value)| value.into()).unwrap_or_default()
}

/// One request's way to one znode.
struct Visit<'a> {
    site: &'a Site,
    path: String,
    who: Credentials,
}

impl<'a> Visit<'a> {
    fn new(site: &'a Site, request: &Parts) -> Outcome<Self> {
        if !site.settings.http.shows_znodes {
            return Err(Refusal::forbidden(
                "znodes are not shown here unless admin.showZnodes=true",
            ));
        }
        let (who, path) = (guard::identify(request, &site.settings)?, parameter(request, "path"));
        path::check(&path).map_err(|why| Refusal::bad_request(format!("bad path: {why}")))?;
        Ok(Self { site, path, who })
    }

    /// Has the engine call `look`, if the znode is there and may be read.
    async fn look<T: Send + 'static>(
        &self,
        look: impl FnOnce(Znode<'_>, &Tree, &Credentials) -> T + Send + 'static,
    ) -> Outcome<T> {
        let (path, who) = (self.path.clone(), self.who.clone());
        let asking = self.site.engine.ask(move |source, engine| {
            let state = source.mode().and_then(|_| engine.shared.read()).ok_or_else(|| {
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "this server is not serving")
            })?;
            let missing = || Refusal::new(StatusCode::NOT_FOUND, "there is no such znode");
            let znode = state.tree.get(&path).ok_or_else(missing)?;
            if !is_readable(znode, &who) {
                return Err(Refusal::forbidden("this znode's ACL does not let you read it"));
            }
            Ok(look(znode, &state.tree, &who))
        });
        asking.await?
    }
}

fn is_readable(znode: Znode<'_>, who: &Credentials) -> bool {
    znode.acl().check(Perms::READ, who.view()).is_ok()
}

/// Its Stat and ACL, and its data from `offset`.
pub(super) async fn znode(site: &Site, request: &Parts) -> Outcome<Value> {
    let visit = Visit::new(site, request)?;
    let offset = match &*parameter(request, "offset") {
        "" => 0,
        text => text.parse().map_err(|_| Refusal::bad_request("offset is a number of bytes"))?,
    };
    let (data, stat, acl, acl_length) = visit
        .look(move |znode, _, _| {
            let rest = znode.data().unwrap_or_default().get(offset..).unwrap_or_default();
            let acl = znode.acl().entries();
            let shown: Vec<_> = acl.iter().take(ACL_ENTRIES).map(Acl::masked).collect();
            (rest[..rest.len().min(DATA_BYTES)].to_vec(), znode.stat(), shown, acl.len())
        })
        .await?;
    let entry = |it: &Acl| json!({ "scheme": it.scheme(), "id": it.id(), "perms": it.perms().0 });
    let owner = Some(stat.ephemeral_owner).filter(|&owner| owner != SessionId::NONE);
    Ok(json!({
        "data": BASE64_STANDARD.encode(data),
        "acl": acl.iter().map(entry).collect::<Value>(),
        "aclLength": acl_length,
        // JavaScript's numbers cannot hold a zxid.
        "stat": {
            "czxid": stat.czxid.to_string(),
            "mzxid": stat.mzxid.to_string(),
            "pzxid": stat.pzxid.to_string(),
            "ctime": stat.ctime,
            "mtime": stat.mtime,
            "version": stat.version,
            "cversion": stat.cversion,
            "aversion": stat.aversion,
            "ephemeralOwner": owner.map(|owner| owner.to_string()),
            "dataLength": stat.data_length,
            "numChildren": stat.num_children,
        },
    }))
}

/// The search for a page of names among children that are in no order. It goes from the last child
/// to the first, since a deletion only ever moves the last: no child that stays is missed.
struct Search {
    after: String,
    contains: String,
    /// The children from here on have been seen.
    place: usize,
    /// The least so far, and one more to tell that another page follows.
    names: BTreeSet<String>,
}

impl Search {
    fn advance(mut self, parent: Znode<'_>) -> Self {
        let start = parent.path().trim_end_matches('/').len() + 1;
        let (mut found, mut spent) = (Vec::new(), 0);
        let bound = self.names.last().filter(|_| self.names.len() > PAGE_NAMES);
        self.place = self.place.min(parent.children().len());
        while spent < SLICE_BYTES
            && let Some(child) = self.place.checked_sub(1).and_then(|place| parent.child(place))
        {
            let name = &child.path()[start..];
            self.place -= 1;
            spent += CHILD_WEIGHT + start + name.len();
            if bound.is_none_or(|bound| name < bound.as_str())
                && name > self.after.as_str()
                && (self.contains.is_empty() || name.contains(&self.contains))
            {
                found.push(name);
            }
        }
        // Sequential names come in the worst order, so only the least of a slice are copied.
        if found.len() > PAGE_NAMES {
            found.select_nth_unstable(PAGE_NAMES);
        }
        self.names.extend(found.into_iter().take(PAGE_NAMES + 1).map(String::from));
        while self.names.len() > PAGE_NAMES + 1 {
            self.names.pop_last();
        }
        self
    }
}

/// The first children, in order, whose names come after `after` and contain `contains`.
pub(super) async fn children(site: &Site, request: &Parts) -> Outcome<Value> {
    let visit = Visit::new(site, request)?;
    let (after, contains) = (parameter(request, "after"), parameter(request, "contains"));
    let mut search = Search { after, contains, place: usize::MAX, names: BTreeSet::new() };
    while search.place > 0 {
        search = visit.look(|parent, _, _| search.advance(parent)).await?;
    }
    let (mut names, mut spent) = (search.names.into_iter().peekable(), 0);
    let fits = || {
        let name = names.next_if(|_| spent < SLICE_BYTES)?;
        spent += visit.path.len() + name.len();
        Some(name)
    };
    let page: Vec<_> = std::iter::from_fn(fits).take(PAGE_NAMES).collect();
    let described = visit.look(|parent, tree, who| {
        let describe = |name: String| {
            let child = tree.get(&format!("{}/{name}", parent.path().trim_end_matches('/')))?;
            Some((name, is_readable(child, who).then(|| child.stat())))
        };
        page.into_iter().filter_map(describe).collect::<Vec<_>>()
    });
    let entries = described.await?.into_iter().map(|(name, stat)| match stat {
        None => json!({ "name": name, "readable": false }),
        Some(stat) => json!({
            "name": name,
            "readable": true,
            "numChildren": stat.num_children,
            "dataLength": stat.data_length,
            "ephemeral": stat.ephemeral_owner != SessionId::NONE,
        }),
    });
    Ok(json!({ "children": entries.collect::<Value>(), "more": names.peek().is_some() }))
}
