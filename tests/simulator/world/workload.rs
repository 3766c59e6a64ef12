//! What clients do when no script tells them: pipelined bursts of everything, on a few paths so
//! that they collide.

use std::time::Duration;

use zoolet::model::{
    ANY_VERSION, Acl, CreateMode, FeedStep, Perms, Query, Read, Request, WatchKinds, Write, Zxid,
};
use zoolet::replica::Channel;

use super::faults::Fault;
use super::params::pick;
use super::{MS, SECOND, Sim};
use crate::oracle::{User, numbered_data};

/// `/ab` starts as `/a` does, and is not in its subtree.
const PARENTS: [&str; 3] = ["/a", "/b", "/ab"];
const PATHS: [&str; 8] = ["/a", "/a", "/b", "/ab", "/a/x", "/a/y", "/b/x", "/ab/x"];
const SEQUENCES: [&str; 2] = ["/a/n-", "/b/n-"];
const FEED_ROOTS: [&str; 6] = ["/", "/", "/a", "/a", "/b", "/a/x"];
const MOST_FEEDS: usize = 2;
const MOST_PENDING: usize = 24;

impl Sim {
    pub(super) fn start_workload(&mut self) {
        for _ in 0..self.params.clients {
            let channel = if self.one_in(3) { Channel::Embedded } else { Channel::Network };
            let index = self.add_client(channel, self.params.session_timeout);
            // Only the super user may change the membership.
            if !self.params.faults.contains(&Fault::Reconfigure) || index > 0 && self.rng.bool() {
                self.clients[index].user = pick(&mut self.rng, &User::ALL);
            }
            self.clients[index].acts_at = self.now + self.rng.u64(..self.params.think_time);
            self.schedule_client(index);
        }
    }

    pub(super) fn act(&mut self, index: usize) {
        self.clients[index].acts_at = self.now + self.rng.u64(1..2 * self.params.think_time);
        let client = &self.clients[index];
        let is_remote = client.channel == Channel::Network;
        let Some(connection) = &client.connection else { return self.connect_anywhere(index) };
        let is_paused = !is_remote && self.servers[connection.server].paused_until > self.now;
        let is_closing =
            connection.pending.iter().any(|&c| self.calls[c].request == Request::Close);
        let is_ready = client.is_ready();
        if is_paused || is_closing || connection.pending.len() > MOST_PENDING {
            return;
        }
        match self.rng.u8(..60) {
            0..3 if is_remote && !self.params.is_gentle => self.connect_anywhere(index),
            3 => {
                // Its session is left to expire, unless it comes back in time.
                self.disconnect(index);
                self.clients[index].acts_at += self.rng.u64(..2 * self.params.session_timeout);
            }
            4..6 => self.reconfigure_by_chance(index, is_ready),
            _ if !is_ready => {}
            roll => {
                self.tend_feeds_by_chance(index);
                for _ in 0..pick(&mut self.rng, &[1, 1, 2, 3, 8]) {
                    let request = self.any_request();
                    self.call(index, request);
                }
                if roll == 6 {
                    self.call(index, Request::Close);
                }
            }
        }
    }

    fn connect_anywhere(&mut self, index: usize) {
        let server = self.rng.usize(..self.servers.len());
        self.connect(index, server);
    }

    fn tend_feeds_by_chance(&mut self, index: usize) {
        let most = pick(&mut self.rng, &[50 * MS, 500 * MS, 2 * SECOND]);
        let until = self.now + self.rng.u64(..most);
        let client = &mut self.clients[index];
        match self.rng.u8(..16) {
            0..2 => client.no_room_until = until,
            2 => client.backed_up_until = until,
            3..9 if client.feeds.len() < MOST_FEEDS => {
                // One that this client's server has yet to apply, at times.
                let past = self.ledger.between(Zxid::ZERO, self.ledger.last());
                let recent = past.iter().rev().take(pick(&mut self.rng, &[3, 20, 200]));
                let zxid = self.rng.choice(recent).map_or(Zxid::ZERO, |entry| entry.zxid);
                let starts = [FeedStep::Now, FeedStep::After(zxid), FeedStep::Listing];
                let (root, start) =
                    (pick(&mut self.rng, &FEED_ROOTS), pick(&mut self.rng, &starts));
                let recursive = !self.one_in(4);
                self.follow(index, root, recursive, start);
            }
            3 => self.end_oldest_feed(index),
            _ => {}
        }
    }

    fn any_request(&mut self) -> Request<'static> {
        match self.rng.u8(..10) {
            0..5 => Request::Write(self.any_write()),
            5 => {
                let mut writes: Vec<_> = (0..self.rng.u8(1..4)).map(|_| self.any_write()).collect();
                // No client can put this in a multi.
                writes.retain(|write| !matches!(write, Write::SetAcl { .. }));
                if self.rng.bool() {
                    let (path, version) = (self.any_path(), self.any_version());
                    writes.push(Write::Check { path: path.into(), version });
                }
                Request::Multi(writes)
            }
            _ => Request::Read(self.any_read()),
        }
    }

    fn any_path(&mut self) -> &'static str {
        pick(&mut self.rng, &PATHS)
    }

    fn any_version(&mut self) -> i32 {
        if self.one_in(4) { self.rng.i32(0..3) } else { ANY_VERSION }
    }

    fn any_write(&mut self) -> Write<'static> {
        use CreateMode::*;
        let padding = pick(&mut self.rng, &[0, 0, 0, 30, 600]);
        let data = Some(numbered_data(self.calls.len(), padding).into());
        let acl = match self.rng.u8(..3) {
            0 => pick(&mut self.rng, &User::ALL).sole_reader(),
            _ => [Acl::anyone(Perms::ALL)].into(),
        };
        let (path, version) = (self.any_path(), self.any_version());
        let ttl = Duration::from_millis(400);
        match self.rng.u8(..16) {
            0..5 => {
                let mode = match PARENTS.contains(&path) {
                    true => pick(&mut self.rng, &[Persistent, Persistent, Container]),
                    false => pick(&mut self.rng, &[Persistent, Ephemeral, Ephemeral, Ttl(ttl)]),
                };
                Write::Create { path: path.into(), data, acl, mode }
            }
            5 => {
                let modes = [PersistentSequential, EphemeralSequential, TtlSequential(ttl)];
                let (path, mode) = (pick(&mut self.rng, &SEQUENCES), pick(&mut self.rng, &modes));
                Write::Create { path: path.into(), data, acl, mode }
            }
            6..9 => Write::Delete { path: path.into(), version },
            9..11 => Write::SetAcl { path: path.into(), acl, version },
            _ => Write::SetData { path: path.into(), data, version },
        }
    }

    fn any_read(&mut self) -> Read<'static> {
        let watch = self.rng.bool();
        let query = match self.rng.u8(..16) {
            0..4 => Query::Sync,
            4..8 => Query::Data { watch },
            8..11 => Query::Exists { watch },
            11..15 => Query::Children { watch },
            _ => Query::AddWatch(pick(
                &mut self.rng,
                &[WatchKinds::PERSISTENT, WatchKinds::RECURSIVE],
            )),
        };
        Read { path: self.any_path().into(), query }
    }
}
