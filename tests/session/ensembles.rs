//! Sessions while their ensemble is stopped, restarted and partitioned.

use std::time::Duration;

use zoolet::EventKind::{Changed, Deleted};
use zoolet::SessionState::{Closed, Connected, Expired, Suspended};
use zoolet::recipes::Lock;
use zoolet::testing::Ensemble;
use zoolet::{CreateMode, ErrorCode, Feed, Session};

use crate::venue::{LONG, Outcome, PATIENCE, connect, next, recorder, until};
use crate::watches::heard;

fn local(ensemble: &Ensemble, id: u64, timeout: Duration) -> Session {
    ensemble.server(id).unwrap().open_session(timeout, PATIENCE).get()
}

#[test]
fn a_remote_session_and_its_feed_outlive_every_server() {
    let ensemble = Ensemble::start(3).unwrap();
    let (zk, (on_state, states)) = (connect(&ensemble.hosts(), LONG), recorder());
    zk.on_state(on_state).unwrap();
    zk.create_as("/a", "", CreateMode::Ephemeral).get();
    let events = zk.subscribe("/a").get();
    for id in ensemble.ids() {
        ensemble.stop(id).unwrap();
        let stat = local(&ensemble, ensemble.leader().unwrap(), LONG).set("/a", "").get();
        assert_eq!(events.receive().get().stat, Some(stat));
        ensemble.restart(id).unwrap();
    }
    zk.close();
    let states: Vec<_> = states.iter().collect();
    assert!(states.starts_with(&[Connected, Suspended, Connected]) && states.ends_with(&[Closed]));
}

#[test]
fn a_program_that_restarts_with_its_server_goes_on_from_its_checkpoint() {
    let ensemble = Ensemble::start(1).unwrap();
    let zk = local(&ensemble, 1, LONG);
    zk.create("/a", "").get();
    let stats = [(); 3].map(|()| zk.set("/a", "").get());
    ensemble.restart(1).unwrap();
    assert_eq!(zk.state(), Closed);
    let events = local(&ensemble, 1, LONG).subscribe(Feed::znode("/a").after(stats[0].mzxid)).get();
    assert_eq!([(); 2].map(|()| events.receive().get().stat.unwrap()), stats[1..]);
}

#[test]
fn a_local_holder_that_is_cut_off_knows_before_anyone_else_gets_the_lock() {
    let ensemble = Ensemble::start(3).unwrap();
    let cut_off = ensemble.leader().unwrap();
    let (zk, (on_state, states)) = (local(&ensemble, cut_off, Duration::from_secs(3)), recorder());
    let (other, held) =
        (local(&ensemble, cut_off % 3 + 1, LONG), Lock::new(&zk, "/lock").acquire().get());
    zk.on_state(on_state).unwrap();
    ensemble.partition(&[cut_off]).unwrap();
    assert_ne!(ensemble.leader().unwrap(), cut_off);
    let successor = Lock::new(&other, "/lock").acquire().get();
    assert!(!held.is_held() && successor.token() > held.token());
    held.lost().get();
    ensemble.heal().unwrap();
    assert!(states.iter().collect::<Vec<_>>().ends_with(&[Suspended, Expired]));
}

#[test]
fn a_local_sessions_watches_catch_up_after_it_was_suspended() {
    let ensemble = Ensemble::start(3).unwrap();
    let zk = local(&ensemble, 1, Duration::from_secs(4));
    let [(on_change, change), (on_quiet, quiet)] = [(); 2].map(|()| recorder());
    zk.transaction().create("/a", "").create("/b", "").commit().get();
    zk.get_and_watch("/a", on_change).get();
    zk.get_and_watch("/b", on_quiet).get();
    let (events, (on_state, states)) = (zk.subscribe("/a").get(), recorder());
    zk.on_state(on_state).unwrap();

    // A new leader gives every session its timeout afresh, so this one is suspended but lives.
    ensemble.partition(&[1]).unwrap();
    let stat = local(&ensemble, 2, LONG).set("/a", "").get();
    ensemble.stop(3).unwrap();
    while next(&states) != Suspended {}
    ensemble.heal().unwrap();
    assert_eq!(
        (events.receive().get().stat, heard(&change)),
        (Some(stat), vec![(Changed, "/a".into())])
    );
    until(|| zk.delete("/b").wait().is_ok());
    assert_eq!(heard(&quiet), [(Deleted, "/b".into())]);
}

#[test]
fn a_test_ensemble_says_what_it_cannot_do() {
    assert_eq!(Ensemble::start(0).unwrap_err().code(), ErrorCode::BadArguments);
    assert_eq!(
        Ensemble::start_with(1, &[("tickTime", "x")]).unwrap_err().code(),
        ErrorCode::BadConfig
    );
    let ensemble = Ensemble::start(2).unwrap();
    assert_eq!(ensemble.partition(&[3]).unwrap_err().code(), ErrorCode::BadArguments);
    ensemble.stop(1).unwrap();
    assert_eq!(ensemble.server(1).unwrap_err().code(), ErrorCode::Closed);
    assert_eq!(ensemble.leader().unwrap_err().code(), ErrorCode::NoLeader);
    ensemble.close();
    assert_eq!(ensemble.restart(1).unwrap_err().code(), ErrorCode::Closed);
}
