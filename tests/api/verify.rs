use zoolet::digest::Verdict;
use zoolet::journal::ReadOnlyDisk;
use zoolet::replica::verify::{Report, verify};
use zoolet::tree::Sabotage;
use zoolet::{DigestMode, Role};

use crate::harness::{Cluster, until};

/// Closes the servers first.
fn verified(cluster: &mut Cluster) -> Report {
    (1..=3).for_each(|id| cluster.close(id));
    let disk = |id| Ok(ReadOnlyDisk { data: cluster.directory(id), log: cluster.directory(id) });
    verify((1..=3).map(disk).collect()).unwrap()
}

fn has_snapshot(cluster: &Cluster, id: u64) -> bool {
    let mut files = std::fs::read_dir(cluster.directory(id)).unwrap().flatten();
    files.any(|file| file.file_name().len() == "snapshot-".len() + 16)
}

#[test]
fn a_dropped_transaction_that_reached_a_snapshot_is_traced_to_its_zxid() {
    let settings = [
        ("digest.mode", "online"),
        ("snapSizeLimitInKb", "16"),
        ("autopurge.snapRetainCount", "9"),
    ];
    let mut cluster = Cluster::start(3, &settings);
    let odd = cluster.with_role(Role::Follower);
    let zk = cluster.session(odd);
    let is_online = || cluster.server(odd).status().digest_settings.mode == DigestMode::Online;
    until(|| is_online().then_some(()));
    let writer = cluster.session(cluster.with_role(Role::Leader));
    writer.set("/", "").wait().unwrap();
    zk.sync().wait().unwrap();
    cluster.server(odd).sabotage(Sabotage::DropNextApply).unwrap();
    writer.create("/dropped", "").wait().unwrap();
    let dropped = writer.get("/dropped").wait().unwrap().1.czxid;
    writer.set("/", vec![0; 20_000]).wait().unwrap();
    until(|| has_snapshot(&cluster, odd).then_some(()));
    writer.set("/", "").wait().unwrap();
    let last = writer.get("/").wait().unwrap().1.mzxid;
    until(|| (1..=3).all(|id| cluster.server(id).status().zxid >= last).then_some(()));

    let (report, number) = (verified(&mut cluster), odd as usize - 1);
    assert_eq!(
        (report.verdict(), &report.odd),
        (Verdict::Diverged, &[number].into()),
        "{report:?}"
    );
    assert_eq!(report.fork, None);
    assert_eq!(report.replicas[number].drift.as_ref().unwrap().suspect, Some(dropped));
    let differences = &report.split.unwrap().differences[0];
    assert!(differences.iter().any(|one| one.to_string() == r#"znode "/dropped" is missing"#));
}

#[test]
fn predictions_that_a_verdict_has_voided_are_no_fault() {
    let mut cluster = Cluster::start(3, &[]);
    let leader = cluster.with_role(Role::Leader);
    let zk = cluster.session(leader);
    zk.create("/a", "").wait().unwrap();
    (0..2).for_each(|_| _ = zk.set("/", "").wait().unwrap());
    cluster.server(leader).sabotage(Sabotage::Version("/a")).unwrap();
    zk.set("/a", "acknowledged").wait().unwrap();
    until(|| (cluster.server(leader).status().repairs > 0).then_some(()));
    cluster.assert_agreement();
    let report = verified(&mut cluster);
    assert_eq!(report.verdict(), Verdict::Agree, "{report:?}");
}
