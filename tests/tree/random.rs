//! Random writes by several sessions, with proposals in flight and snapshots under way.

use std::collections::{HashSet, VecDeque};
use std::net::Ipv4Addr;
use std::time::Duration;

use fastrand::Rng;
use zoolet::ErrorCode::{self, *};
use zoolet::model::{
    Acl, AclList, Attachment, Body, CreateMode, Credentials, Perms, SessionId, Write,
};
use zoolet::tree::{Draft, Tree};

use crate::harness::{Pipeline, Transfer, contents, delete, sorted_paths};
use crate::model::{Identity, Model, Outcome};

struct User {
    session: SessionId,
    identity: Identity,
    credentials: Credentials,
}

fn digest_of(name: &str) -> String {
    Acl::digest(Perms::ALL, name, "secret").id().into()
}

fn user(session: SessionId, address: Option<[u8; 4]>, names: &[&str]) -> User {
    let address = address.map(Ipv4Addr::from);
    let mut credentials = address.map(|ip| Credentials::of_address(ip.into())).unwrap_or_default();
    for name in names {
        let secret = format!("{name}:secret");
        credentials.authenticate("digest", secret.as_bytes(), Some(&digest_of("root"))).unwrap();
    }
    let digests = names.iter().map(|name| digest_of(name)).collect();
    let identity = Identity { address, digests, is_super_user: names.contains(&"root") };
    User { session, identity, credentials }
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn random_acl(rng: &mut Rng) -> AclList {
    if rng.u8(..4) > 0 {
        return [Acl::anyone(Perms::ALL)].into();
    }
    let (ann, bob) = (digest_of("ann"), digest_of("bob"));
    let valid = [
        ("world", "anyone"),
        ("digest", &ann),
        ("digest", &bob),
        ("digest", ":x::"),
        ("ip", "10.0.0.1"),
        ("ip", "10.0.0.77/24"),
        ("ip", "10.0.0.0/8"),
        ("ip", "0.0.0.0/0"),
        ("auth", ""),
    ];
    let invalid =
        [("world", "all"), ("digest", "a:"), ("digest", "a:b:c"), ("ip", "1.1.1.1/33"), ("x", "")];
    let entry = |rng: &mut Rng| {
        let (scheme, id) = if rng.u8(..40) == 0 { pick(rng, &invalid) } else { pick(rng, &valid) };
        Acl::new(Perms(pick(rng, &[0, 0, 1, 2, 4, 8, 16, 12, 31])), scheme, id)
    };
    (0..pick(rng, &[0, 1, 1, 2, 3, 5, 12])).map(|_| entry(rng)).collect()
}

fn random_write(rng: &mut Rng, known: &[String]) -> Write<'static> {
    let (kind, existing) = (rng.u8(..10), pick(rng, known));
    let below = |name: &str| format!("{}/{name}", existing.trim_end_matches('/'));
    let path = match rng.u8(..20) {
        0 => below(pick(rng, &["", ".", "..", "/b", "a/", "x/.", "\0", "\x7f", "😀", "\u{f000}"])),
        1 => pick(rng, &["", "a", "a/b", "/", "//", "/zookeeper/quota"]).into(),
        2..7 => pick(rng, &["/a", "/b", "/a/a"]).into(),
        chance if kind < 4 || chance == 7 => below(pick(rng, &["a", "b", "é", "a0000000001"])),
        _ => existing,
    }
    .into();
    let data = pick(rng, &[None, Some(0), Some(3), Some(3), Some(200)]);
    let data = data.map(|length| vec![rng.u8(..); length].into());
    let version = pick(rng, &[-1, -1, -1, 0, 0, 1, 2]);
    match kind {
        0..4 => {
            let (flags, ttl) = (rng.i32(0..7), [0, 9, 50, 50, (1 << 40) - 1, 1 << 40]);
            let ttl = (flags > 4).then(|| Duration::from_millis(pick(rng, &ttl)));
            let mode = CreateMode::from_flags(flags, ttl).unwrap();
            Write::Create { path, data, acl: random_acl(rng), mode }
        }
        4..6 => Write::Delete { path, version },
        6..8 => Write::SetData { path, data, version },
        8 => Write::SetAcl { path, acl: random_acl(rng), version },
        _ => Write::Check { path, version },
    }
}

struct Run {
    rng: Rng,
    pipeline: Pipeline,
    users: Vec<User>,
    /// As of the last proposal, and of the last one applied.
    proposed: Model,
    applied: Model,
    /// For each proposal in flight, what it must do and leave.
    expected: VecDeque<(Outcome, Model)>,
    transfer: Option<(Transfer, Model)>,
    errors: HashSet<ErrorCode>,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut pipeline = Pipeline::new();
        let users = vec![
            user(pipeline.propose_session(), None, &[]),
            user(pipeline.propose_session(), Some([10, 0, 0, 1]), &["ann"]),
            user(pipeline.propose_session(), Some([10, 0, 1, 2]), &["bob", "ann"]),
            user(pipeline.propose_session(), Some([11, 0, 0, 1]), &["bob"]),
            user(pipeline.propose_session(), None, &["root"]),
        ];
        Self {
            rng: Rng::with_seed(seed),
            pipeline,
            expected: users.iter().map(|_| (Ok(vec![]), Model::new())).collect(),
            users,
            proposed: Model::new(),
            applied: Model::new(),
            transfer: None,
            errors: HashSet::new(),
        }
    }

    fn expect(&mut self, outcome: Outcome) {
        self.expected.push_back((outcome, self.proposed.clone()));
    }

    fn write(&mut self, user: usize, mut writes: Vec<Write<'static>>) {
        let User { session, identity, credentials } = &self.users[user];
        let outcome = self.proposed.write_all(self.pipeline.stamp, *session, identity, &writes);
        let is_single = writes.len() == 1;
        let body = if is_single { Body::Write(writes.remove(0)) } else { Body::Multi(writes) };
        self.pipeline.propose(*session, credentials, body);
        self.expect(outcome);
    }

    fn replace_session(&mut self, user: usize) {
        let session = self.users[user].session;
        let changes = self.proposed.end_session(self.pipeline.stamp.zxid, session);
        let author = pick(&mut self.rng, &[session, SessionId::NONE]);
        self.pipeline.propose(author, &Credentials::default(), Body::EndSession(session));
        self.expect(Ok(changes));
        self.users[user].session = self.pipeline.propose_session();
        self.expect(Ok(vec![]));
    }

    fn reap(&mut self) {
        let time = self.pipeline.stamp.time;
        for path in sorted_paths(self.pipeline.tree.reapable(time)) {
            let is_over = self.pipeline.draft.is_reapable(&self.pipeline.tree, &path, time);
            assert_eq!(is_over, self.proposed.reapable(time).contains(&path), "{path}");
            if is_over {
                self.write(self.users.len() - 1, vec![delete(&path, -1)]);
            }
        }
    }

    fn apply(&mut self, count: usize) {
        for (outcome, model) in self.expected.drain(..count) {
            assert_eq!(self.pipeline.apply(), outcome);
            self.errors.extend(outcome.err().map(|(_, code)| code));
            self.applied = model;
        }
        self.compare(&self.pipeline.tree, &self.applied);
    }

    fn compare(&self, tree: &Tree, model: &Model) {
        assert_eq!(contents(tree), model.contents());
        let time = self.pipeline.stamp.time;
        assert_eq!(sorted_paths(tree.reapable(time)), model.reapable(time));
        for (session, _) in tree.sessions() {
            assert_eq!(sorted_paths(tree.ephemerals(session)), model.ephemerals(session));
        }
    }

    fn continue_snapshot(&mut self) {
        let start = || (Transfer::of(&self.pipeline.tree), self.applied.clone());
        let (mut transfer, model) = self.transfer.take().unwrap_or_else(start);
        if transfer.step(self.rng.usize(1..400)) {
            self.transfer = Some((transfer, model));
        } else {
            self.compare(&transfer.finish().unwrap(), &model);
        }
    }

    /// A new leader, which got its state by snapshot.
    fn elect(&mut self) {
        self.apply(self.expected.len());
        self.pipeline.tree = Transfer::of(&self.pipeline.tree).finish().unwrap();
        self.pipeline.draft = Draft::new(&self.pipeline.tree);
    }

    fn step(&mut self) {
        self.pipeline.stamp.time += self.rng.i64(-1..4);
        let user = self.rng.usize(..self.users.len());
        match self.rng.u8(..100) {
            0 => self.elect(),
            1..4 => self.replace_session(user),
            4 => {
                let (session, attachment) =
                    (self.users[user].session, Attachment(self.rng.u64(..)));
                let body = Body::Attach { session, attachment, timeout: Duration::from_secs(9) };
                self.pipeline.propose(SessionId::NONE, &Credentials::default(), body);
                self.expect(Ok(vec![]));
            }
            5..8 => self.reap(),
            8..18 => {
                let count = self.rng.usize(..=self.expected.len());
                self.apply(count);
            }
            18..30 => self.pipeline.draft.retire(&self.pipeline.tree),
            30..40 => self.continue_snapshot(),
            _ => {
                let (count, known) =
                    (pick(&mut self.rng, &[0, 1, 1, 1, 1, 1, 1, 2, 2, 4]), self.proposed.paths());
                let writes = (0..count).map(|_| random_write(&mut self.rng, &known)).collect();
                self.write(user, writes);
            }
        }
    }
}

#[test]
fn the_tree_does_what_the_model_does() {
    let mut errors = HashSet::new();
    for seed in 0..100 {
        println!("seed {seed}");
        let mut run = Run::new(seed);
        if seed % 25 == 0 {
            // Enough to span several of the chunks that snapshots share with the tree.
            let child = crate::harness::create("/", CreateMode::PersistentSequential);
            run.write(0, vec![child; 260]);
        }
        (0..600).for_each(|_| run.step());
        run.elect();
        errors.extend(run.errors);
    }
    let every_error = [
        BadArguments,
        InvalidAcl,
        NoNode,
        NoAuth,
        NodeExists,
        NoChildrenForEphemerals,
        BadVersion,
        NotEmpty,
    ];
    assert_eq!(errors, every_error.into());
}
