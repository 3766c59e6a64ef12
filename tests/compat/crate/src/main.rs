//! Keeps the ledger that ../clients.py describes, with the `zookeeper-client` crate.

use std::io::stdin;
use std::time::Duration;

use zookeeper_client::{
    Acls, AddWatchMode, Client, CreateMode, Error, EventType, LockPrefix, MultiWriteResult,
};

async fn insist<T, F: Future<Output = Result<T, Error>>>(call: impl Fn() -> F) -> Result<T, Error> {
    loop {
        match call().await {
            // The crate reports a socket's own errors as `Custom`.
            Err(Error::ConnectionLoss | Error::Custom(_)) => {}
            result => return result,
        }
    }
}

async fn step(zk: &Client, entry: i32) -> Result<(), Error> {
    let (data, stat, change) = insist(|| zk.get_and_watch_data("/count")).await?;
    assert_eq!((data, stat.version), ((entry - 1).to_string().into_bytes(), entry - 1));
    let text = entry.to_string();
    let attempts = std::cell::Cell::new(0);
    let written = insist(|| async {
        attempts.set(attempts.get() + 1);
        let mut multi = zk.new_multi_writer();
        multi.add_set_data("/count", text.as_bytes(), Some(entry - 1))?;
        let options = CreateMode::PersistentSequential.with_acls(Acls::anyone_all());
        multi.add_create("/entries/", text.as_bytes(), &options)?;
        Ok(multi.commit().await?)
    });
    let path = format!("/entries/{:010}", entry - 1);
    match written.await {
        Err(Error::BadVersion) if attempts.get() > 1 => {}
        results => {
            let created = &results?[1];
            assert!(matches!(created, MultiWriteResult::Create { path: p, .. } if *p == path));
        }
    }
    assert_eq!(change.changed().await.event_type, EventType::NodeDataChanged);
    assert_eq!(insist(|| zk.get_data(&path)).await?.0, text.as_bytes());
    assert_eq!(insist(|| zk.get_data("/private")).await?.0, b"secret");
    Ok(())
}

#[tokio::main(worker_threads = 1)]
async fn main() -> Result<(), Error> {
    let hosts = std::env::args().nth(1).expect("the hosts");
    let zk =
        Client::connector().with_session_timeout(Duration::from_secs(30)).connect(&hosts).await?;
    zk.auth("digest", b"user:password").await?;
    zk.create("/private", b"secret", &CreateMode::Persistent.with_acls(Acls::creator_all()))
        .await?;
    zk.create("/alive", b"", &CreateMode::Ephemeral.with_acls(Acls::anyone_all())).await?;
    let lock = zk.lock(LockPrefix::new_curator("/lock", "lock-")?, b"", Acls::anyone_all()).await?;
    let signal = zk.check_and_watch_stat("/signal").await?.1;
    let mut signals = zk.watch("/signal", AddWatchMode::PersistentRecursive).await?;
    println!("ready");

    let mut entries = 0;
    for command in stdin().lines().map(Result::unwrap).take_while(|line| line != "finish") {
        assert_eq!(command, "step");
        entries += 1;
        step(&zk, entries).await?;
        println!("ok");
    }
    assert_eq!(signal.changed().await.event_type, EventType::NodeCreated);
    let event = loop {
        let event = signals.changed().await;
        if event.event_type != EventType::Session {
            break event;
        }
    };
    assert_eq!((event.event_type, &*event.path), (EventType::NodeCreated, "/signal"));
    // This succeeds only while the lock is held.
    lock.set_data("/signal", b"seen", None).await?;
    assert_eq!(zk.get_data("/alive").await?.1.ephemeral_owner, zk.session_id().0);
    println!("{entries}");
    Ok(())
}
