//! What monitors are told beyond the four-letter words, and how another thread asks for it.

use super::Handle;
use super::client_port::ClientPort;
use super::mailbox::Letter;
use super::status::{Role, Status};
use super::timings::Histogram;
use crate::model::{Member, ServerId, Zxid};
use crate::replica::Tally;
use crate::wire::report::{Load, StatusSource, Summary};
use crate::zab::{self, Stance};

/// Runs on the engine's thread between two requests, so it must be quick.
pub(super) type Inquiry = Box<dyn FnOnce(&mut dyn Monitored) + Send>;

pub trait Monitored: StatusSource {
    /// Takes no time that grows with the tree or the watches.
    fn vitals(&self, status: Status) -> Vitals;
}

pub struct Vitals {
    pub status: Status,
    /// As [`StatusSource::mode`].
    pub mode: Option<&'static str>,
    pub summary: Summary,
    /// Without the open files, which take long to count where there are many.
    pub load: Load,
    /// This server included. A lone server has none.
    pub members: Vec<MemberView>,
    /// Of reads, writes and local calls.
    pub latency: [Histogram; 3],
    pub syncs: Histogram,
    pub is_disk_stalled: bool,
    pub tally: Tally,
    pub violations: u64,
    /// The digest as the word `hash` gives it.
    pub fingerprint: u64,
}

/// A member as this server sees it.
pub struct MemberView {
    pub member: Member,
    /// None if there is no link to it.
    pub report: Option<MemberReport>,
}

/// From a member's last heartbeat, or on the leader, its last acknowledgement.
pub struct MemberReport {
    pub role: Role,
    pub zxid: Zxid,
    pub votes: bool,
    pub is_disk_stalled: bool,
    /// Committed transactions that it has yet to acknowledge. Only the leader knows.
    pub lag: Option<u64>,
}

impl Handle {
    /// `inquiry` is dropped if the engine has stopped.
    pub fn inquire(&self, inquiry: impl FnOnce(&mut dyn Monitored) + Send + 'static) {
        self.mailbox.post(Letter::Inquiry(Box::new(inquiry)));
    }

    pub fn has_given_up(&self) -> bool {
        self.standing.lock().has_given_up
    }
}

impl Monitored for ClientPort<'_> {
    fn vitals(&self, status: Status) -> Vitals {
        let view = |member: &Member| MemberView {
            member: member.clone(),
            report: self.report_of(member, &status),
        };
        // Until the founding is committed, only the settings name the members.
        let is_founded = !status.members.members().is_empty();
        let members = if is_founded { &status.members } else { &self.settings.membership };
        Vitals {
            mode: self.mode(),
            summary: self.summary(),
            load: self.load_without_files(),
            members: members.members().iter().map(view).collect(),
            latency: self.outlets.connections.timings.latency,
            syncs: self.state.syncs,
            is_disk_stalled: self.replica.zab().status().stalled,
            tally: self.replica.tally(),
            violations: self.replica.violations(),
            fingerprint: self.veil(status.digest),
            status,
        }
    }
}

impl ClientPort<'_> {
    fn report_of(&self, member: &Member, own: &Status) -> Option<MemberReport> {
        let (zab, is_own) = (self.replica.zab(), member.id == own.id);
        let zab::Status { stance, promises, committed, stalled, .. } =
            if is_own { zab.status() } else { self.heard_from(member.id)? };
        let role = match stance {
            _ if is_own => own.role,
            Stance::Leading { established: true, .. } => Role::Leader,
            Stance::Following { established: true, .. } if member.observer => Role::Observer,
            Stance::Following { established: true, .. } => Role::Follower,
            _ => Role::Looking,
        };
        let zxid = match is_own {
            true => own.zxid,
            false => zab.acknowledged_by(member.id).map_or(committed, |it| it.min(own.zxid)),
        };
        Some(MemberReport {
            role,
            zxid,
            votes: role.is_serving() && !member.observer && !promises.forgetful,
            is_disk_stalled: stalled,
            lag: (own.role == Role::Leader).then(|| distance(zxid, own.zxid)),
        })
    }

    /// A peer that has been silent for an election timeout has lost its link.
    fn heard_from(&self, peer: ServerId) -> Option<zab::Status> {
        self.replica.zab().peer_status(peer).filter(|_| self.replica.failure().is_none())
    }
}

/// How long earlier epochs were is not known, so only the last one counts.
fn distance(from: Zxid, to: Zxid) -> u64 {
    to.0.saturating_sub(from.max(Zxid::new(to.epoch(), 0)).0)
}
