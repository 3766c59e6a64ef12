//! What servers say to each other.

use bytes::Bytes;

use super::{History, Status};
use crate::model::codec::{Decoded, Encode, Malformed, Reader};
use crate::model::{Batch, EnsembleId, Epoch, Zxid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message {
    /// Between any two servers.
    Status(Status),

    // Discovery.
    /// A vote. `join` tells this request from the sender's earlier ones.
    Follow {
        attempt: u64,
        join: u64,
        accepted_epoch: Epoch,
    },
    NewEpoch {
        join: u64,
        epoch: Epoch,
    },
    /// `promised` is false if the epoch had been accepted before, perhaps from a rival.
    AckEpoch {
        promised: bool,
        current_epoch: Epoch,
        history: History,
    },

    // Synchronisation.
    /// DIFF, and TRUNC if the follower has records beyond `after`.
    Diff {
        ensemble: EnsembleId,
        after: Zxid,
    },
    /// SNAP.
    Snapshot {
        ensemble: EnsembleId,
        zxid: Zxid,
    },
    SnapshotBlock {
        block: Bytes,
        last: bool,
    },
    AckBlock,
    /// The follower has now been sent all that the epoch started with.
    NewLeader,
    AckNewLeader,
    UpToDate,

    // Broadcast. `Ack` and `Commit` cover everything up to their zxid.
    Propose {
        after: Zxid,
        batch: Batch,
    },
    Ack(Zxid),
    Commit(Zxid),
    Forward(Bytes),
    /// Like `Forward`, but the leader is told who sent it.
    Report(Bytes),
    /// The forgetful follower holds a record committed without it, and may count again.
    Reinstate,

    // Proof that the leader still has a quorum.
    Confirm {
        probe: u64,
        note: Bytes,
    },
    Confirmed {
        probe: u64,
        zxid: Zxid,
    },
    Ping(u64),
    Pong(u64),
}

impl Message {
    /// Appends the head of the encoding, and returns the bulk that follows it, uncopied.
    pub fn encode(&self, out: &mut Vec<u8>) -> Option<&Bytes> {
        let mut head = |tag: u8, numbers: &[u64]| {
            out.push(tag);
            numbers.iter().for_each(|&number| out.varint(number));
        };
        match self {
            Self::Status(status) => {
                head(1, &[]);
                status.encode(out);
            }
            Self::Follow { attempt, join, accepted_epoch } => {
                head(2, &[*attempt, *join, accepted_epoch.0.into()]);
            }
            Self::NewEpoch { join, epoch } => head(3, &[*join, epoch.0.into()]),
            Self::AckEpoch { promised, current_epoch, history } => {
                head(4, &[(*promised).into(), current_epoch.0.into()]);
                history.encode(out);
            }
            Self::Diff { ensemble, after } => head(5, &[ensemble.0, after.0]),
            Self::Snapshot { ensemble, zxid } => head(6, &[ensemble.0, zxid.0]),
            Self::SnapshotBlock { last, .. } => head(7, &[(*last).into()]),
            Self::AckBlock => head(8, &[]),
            Self::NewLeader => head(9, &[]),
            Self::AckNewLeader => head(10, &[]),
            Self::UpToDate => head(11, &[]),
            Self::Propose { after, batch } => head(12, &[after.0, batch.first().0]),
            Self::Ack(zxid) => head(13, &[zxid.0]),
            Self::Commit(zxid) => head(14, &[zxid.0]),
            Self::Forward(_) => head(15, &[]),
            Self::Reinstate => head(16, &[]),
            Self::Confirm { probe, .. } => head(17, &[*probe]),
            Self::Confirmed { probe, zxid } => head(18, &[*probe, zxid.0]),
            Self::Ping(round) => head(19, &[*round]),
            Self::Pong(round) => head(20, &[*round]),
            Self::Report(_) => head(21, &[]),
        }
        match self {
            Self::SnapshotBlock { block: bulk, .. }
            | Self::Forward(bulk)
            | Self::Report(bulk)
            | Self::Confirm { note: bulk, .. } => Some(bulk),
            Self::Propose { batch, .. } => Some(batch.bytes()),
            _ => None,
        }
    }

    /// `encoded` is the head and the bulk together.
    pub fn decode(encoded: &Bytes) -> Decoded<Self> {
        let r = &mut Reader(encoded);
        let zxid = |r: &mut Reader<'_>| r.varint().map(Zxid);
        let epoch = |r: &mut Reader<'_>| r.number().map(Epoch);
        let bulk = |r: &mut Reader<'_>| encoded.slice_ref(r.0);
        Ok(match r.byte()? {
            1 => Self::Status(Status::decode(r)?),
            2 => {
                Self::Follow { attempt: r.varint()?, join: r.varint()?, accepted_epoch: epoch(r)? }
            }
            3 => Self::NewEpoch { join: r.varint()?, epoch: epoch(r)? },
            4 => Self::AckEpoch {
                promised: r.flag()?,
                current_epoch: epoch(r)?,
                history: History::decode(r)?,
            },
            5 => Self::Diff { ensemble: EnsembleId(r.varint()?), after: zxid(r)? },
            6 => Self::Snapshot { ensemble: EnsembleId(r.varint()?), zxid: zxid(r)? },
            7 => Self::SnapshotBlock { last: r.flag()?, block: bulk(r) },
            8 => Self::AckBlock,
            9 => Self::NewLeader,
            10 => Self::AckNewLeader,
            11 => Self::UpToDate,
            12 => Self::Propose { after: zxid(r)?, batch: Batch::parse(zxid(r)?, bulk(r))? },
            13 => Self::Ack(zxid(r)?),
            14 => Self::Commit(zxid(r)?),
            15 => Self::Forward(bulk(r)),
            16 => Self::Reinstate,
            17 => Self::Confirm { probe: r.varint()?, note: bulk(r) },
            18 => Self::Confirmed { probe: r.varint()?, zxid: zxid(r)? },
            19 => Self::Ping(r.varint()?),
            20 => Self::Pong(r.varint()?),
            21 => Self::Report(bulk(r)),
            _ => return Err(Malformed("unknown peer message")),
        })
    }
}
