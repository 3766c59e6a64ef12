//! What clients do when no script tells them: pipelined bursts of everything, on a few paths so
//! that they collide.

use std::time::Duration;

use zoolet::model::{ANY_VERSION, Acl, CreateMode, Perms, Query, Read, Request, WatchKinds, Write};
use zoolet::replica::Channel;

use super::Sim;
use super::params::pick;
use crate::oracle::numbered_data;

const PARENTS: [&str; 3] = ["/a", "/b", "/c"];
const PATHS: [&str; 8] = ["/a", "/a", "/b", "/c", "/a/x", "/a/y", "/b/x", "/c/x"];
const SEQUENCES: [&str; 2] = ["/a/n-", "/b/n-"];
const MOST_PENDING: usize = 24;

impl Sim {
    pub(super) fn start_workload(&mut self) {
        for _ in 0..self.params.clients {
            let channel = if self.one_in(3) { Channel::Embedded } else { Channel::Network };
            let index = self.add_client(channel, self.params.session_timeout);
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
        let is_ready = connection.is_attached || !is_remote && client.grant.is_some();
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
                for _ in 0..pick(&mut self.rng, &[1, 1, 2, 3, 8]) {
                    let request = self.any_request(is_remote);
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

    fn any_request(&mut self, is_remote: bool) -> Request<'static> {
        match self.rng.u8(..10) {
            0..5 => Request::Write(self.any_write()),
            5 => {
                let mut writes: Vec<_> = (0..self.rng.u8(1..3)).map(|_| self.any_write()).collect();
                if self.rng.bool() {
                    let (path, version) = (self.any_path(), self.any_version());
                    writes.push(Write::Check { path: path.into(), version });
                }
                Request::Multi(writes)
            }
            _ => Request::Read(self.any_read(is_remote)),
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
        let acl = [Acl::anyone(Perms::ALL)].into();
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
            9 => Write::SetAcl { path: path.into(), acl, version },
            _ => Write::SetData { path: path.into(), data, version },
        }
    }

    /// Embedded sessions have feeds in place of ZooKeeper's watches.
    fn any_read(&mut self, is_remote: bool) -> Read<'static> {
        let watch = is_remote && self.rng.bool();
        let query = match self.rng.u8(..16) {
            0..4 => Query::Sync,
            4..8 => Query::Data { watch },
            8..11 => Query::Exists { watch },
            11..15 => Query::Children { watch },
            _ if is_remote => Query::AddWatch(pick(
                &mut self.rng,
                &[WatchKinds::PERSISTENT, WatchKinds::RECURSIVE],
            )),
            _ => Query::Acl,
        };
        Read { path: self.any_path().into(), query }
    }
}
