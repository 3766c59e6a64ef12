mod mangled;
mod round_trips;
mod vectors;

use std::time::Duration;

use super::*;
use crate::model::*;

const STAT: Stat = Stat {
    czxid: Zxid(1),
    mzxid: Zxid(2),
    ctime: 3,
    mtime: 4,
    version: 5,
    cversion: -6,
    aversion: 7,
    ephemeral_owner: SessionId(8),
    data_length: 9,
    num_children: 10,
    pzxid: Zxid(11),
};

/// The body of the one whole frame that `encode` appends.
fn body_of(encode: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let earlier = b"earlier";
    let mut out = earlier.to_vec();
    encode(&mut out);
    let frame = out.strip_prefix(earlier).unwrap();
    let (body, used) = split_frame(frame, usize::MAX).unwrap().unwrap();
    assert_eq!(used, frame.len());
    body.to_vec()
}

fn request_body(request: &Request<'_>) -> Vec<u8> {
    body_of(|out| drop(encode_request(out, 7, request).unwrap()))
}

fn read(path: &'static str, query: Query) -> Request<'static> {
    Request::Read(Read { path: path.into(), query })
}

fn create(mode: CreateMode) -> Write<'static> {
    let acl = [Acl::anyone(Perms::ALL)].into();
    Write::Create { path: "/a".into(), data: Some(b"v".into()), acl, mode }
}

/// Every kind of request, with a reply that it may get.
fn exchanges() -> Vec<(Request<'static>, Reply<'static>)> {
    let acl = vec![Acl::anyone(Perms::READ), Acl::new(Perms::ALL, "ip", "10.0.0.0/8")];
    let set = |data| Write::SetData { path: "/é".into(), data, version: 3 };
    let set_acl = Write::SetAcl { path: "/a".into(), acl: acl.clone().into(), version: 1 };
    let delete = Write::Delete { path: "/a".into(), version: ANY_VERSION };
    let check = Write::Check { path: "/a".into(), version: 2 };
    let parts = vec![create(CreateMode::Container), set(None), check, delete.clone()];
    let done = vec![Reply::Created("/a", STAT), Reply::Stat(STAT), Reply::Checked, Reply::Deleted];
    let failed = Reply::MultiFailed { parts: 4, failed: 2, code: ErrorCode::BadVersion };
    let (data, children) = (Query::Data { watch: false }, Query::Children { watch: false });
    let reads = [data.clone(), children, data].map(|query| Read { path: "/a".into(), query });
    let found = vec![
        Ok(Reply::Data(None, STAT)),
        Ok(Reply::Children([b"b"].into_iter().collect(), Stat::default())),
        Err(ErrorCode::NoAuth),
    ];
    let paths = |path: &str| vec![path.to_string()];
    let (data, exist, children) = (paths("/d"), paths("/e"), paths("/c"));
    let old = SetWatches { since: Zxid(9), data, exist, children, ..SetWatches::default() };
    let new = SetWatches { persistent: paths("/p"), recursive: paths("/r"), ..old.clone() };
    let change = Reconfig { leaving: Some("3".into()), ..Reconfig::default() };
    let conditional = Reconfig { from_version: Some(Zxid(5)), ..change.clone() };
    let mut all = vec![
        (Request::Write(set(None)), Reply::Stat(STAT)),
        (Request::Write(set(Some(b"".into()))), Reply::Stat(STAT)),
        (Request::Write(set_acl), Reply::Stat(STAT)),
        (Request::Write(delete), Reply::Deleted),
        (Request::Multi(vec![]), Reply::Multi(vec![])),
        (Request::Multi(parts.clone()), Reply::Multi(done)),
        (Request::Multi(parts), failed),
        (read("", Query::Multi(reads.into())), Reply::MultiRead(found)),
        (read("/a", Query::Exists { watch: true }), Reply::Stat(STAT)),
        (read("/a", Query::Data { watch: true }), Reply::Data(Some(b""), STAT)),
        (
            read("/a", Query::Children { watch: true }),
            Reply::Children([b"b", b"c"].into_iter().collect(), STAT),
        ),
        (read("/a", Query::Acl), Reply::Acl(acl.into(), STAT)),
        (read("/a", Query::DescendantCount), Reply::Count(3)),
        (read("/a", Query::Ephemerals), Reply::Paths(vec![b"/ab"])),
        (read("/a", Query::Sync), Reply::Synced("/a")),
        (read("", Query::WhoAmI), Reply::Identities(vec![("ip", "::1")])),
        (read("", Query::Ping), Reply::Done),
        (read("/a", Query::AddWatch(WatchKinds::RECURSIVE)), Reply::Done),
        (read("/a", Query::CheckWatches(WatchKinds::ANY)), Reply::Done),
        (read("/a", Query::RemoveWatches(WatchKinds::CHILDREN)), Reply::Done),
        (read("", Query::SetWatches(old.into())), Reply::Done),
        (read("", Query::SetWatches(new.into())), Reply::Done),
        (Request::Auth { scheme: "digest".into(), secret: b"u:p".into() }, Reply::Done),
        (Request::Reconfig(change.into()), Reply::Data(Some(b"version=1"), STAT)),
        (Request::Reconfig(conditional.into()), Reply::Data(Some(b"version=6"), STAT)),
        (Request::Close, Reply::Done),
    ];
    for flags in 0..=6 {
        let ttl = (flags >= 5).then_some(Duration::from_secs(1));
        let mode = CreateMode::from_flags(flags, ttl).unwrap();
        all.push((Request::Write(create(mode)), Reply::Created("/a", STAT)));
    }
    all
}
