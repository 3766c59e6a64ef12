//! The watch table against a flat list of watches.

use std::collections::BTreeSet;

use fastrand::Rng;
use zoolet::model::EventKind::*;
use zoolet::model::{FeedId, WatchKinds};
use zoolet::watch::{ClientId, Watcher, Watches};

const PATHS: [&str; 6] = ["/", "/a", "/ab", "/a/b", "/a/b/c", "/b"];

#[test]
fn the_table_does_what_a_list_does() {
    for seed in 0..50 {
        let (mut rng, mut table) = (Rng::with_seed(seed), Watches::default());
        let mut list = BTreeSet::<(Watcher, &str, u8)>::new();
        for _ in 0..500 {
            let client = ClientId(rng.u64(..3));
            let watcher = Watcher { client, feed: (rng.u8(..4) == 0).then_some(FeedId(1)) };
            let (path, kinds) = (rng.choice(PATHS).unwrap(), rng.u8(..16));
            match rng.u8(..10) {
                0..3 => {
                    table.add(watcher, path, WatchKinds(kinds));
                    let each = [1, 2, 4, 8].into_iter().filter(|kind| kinds & kind != 0);
                    list.extend(each.map(|kind| (watcher, path, kind)));
                }
                3..5 => {
                    table.remove(watcher, path, WatchKinds(kinds));
                    list.retain(|&(who, at, kind)| {
                        (who, at) != (watcher, path) || kinds & kind == 0
                    });
                }
                5 => {
                    table.remove_client(client);
                    list.retain(|(who, ..)| who.client != client);
                }
                _ => {
                    let event =
                        rng.choice([Created, Deleted, DataChanged, ChildrenChanged]).unwrap();
                    let (mut told, mut expected) = (vec![watcher], BTreeSet::new());
                    table.trigger(event, path, &mut told);
                    list.retain(|&(who, at, kind)| {
                        let is_above = at == "/" || path.starts_with(&format!("{at}/"));
                        let (fires, stays) = match WatchKinds(kind) {
                            WatchKinds::DATA => (at == path && event != ChildrenChanged, false),
                            WatchKinds::CHILDREN => {
                                (at == path && matches!(event, Deleted | ChildrenChanged), false)
                            }
                            WatchKinds::PERSISTENT => (at == path, true),
                            _ => ((at == path || is_above) && event != ChildrenChanged, true),
                        };
                        expected.extend(fires.then_some(who));
                        stays || !fires
                    });
                    assert_eq!(told, Vec::from_iter(expected), "seed {seed}");
                }
            }
            let held = list.iter().filter(|&&(who, at, _)| (who, at) == (watcher, path));
            assert_eq!(
                table.kinds(watcher, path).0,
                held.map(|watch| watch.2).sum::<u8>(),
                "seed {seed}"
            );
            let own = list.iter().filter(|(who, ..)| who.client == client);
            let paths: BTreeSet<_> = own.map(|&(who, at, _)| (who, at)).collect();
            assert_eq!(table.weight(client), paths.len(), "seed {seed}");
            assert_eq!(table.is_empty(), list.is_empty(), "seed {seed}");
        }
    }
}
