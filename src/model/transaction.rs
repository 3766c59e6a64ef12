//! What the journal holds: operations with everything resolved, so that applying cannot fail.

use std::time::Duration;

use super::codec::{Decoded, Encode, Malformed, Reader};
use super::{Attachment, DigestSettings, ErrorCode, Membership, Password, SessionId, Write, Zxid};

#[derive(Clone, Debug, PartialEq)]
pub struct Transaction<'a> {
    pub body: Body<'a>,
    /// The session whose next write this answers; none for what the ensemble does by itself.
    pub author: SessionId,
    /// Milliseconds since 1970 on the leader's clock.
    pub time: i64,
    /// In realtime mode, the digest that every replica must have after applying it.
    pub digest: u64,
}

/// A [`Write`] here has its final path and ACL, and no expected version.
#[derive(Clone, Debug, PartialEq)]
pub enum Body<'a> {
    Write(Write<'a>),
    Multi(Vec<Write<'a>>),
    Failed(ErrorCode),
    MultiFailed {
        parts: usize,
        failed: usize,
        code: ErrorCode,
    },
    /// The new session's id is this transaction's zxid.
    OpenSession {
        attachment: Attachment,
        timeout: Duration,
        password: Password,
    },
    Attach {
        session: SessionId,
        attachment: Attachment,
        timeout: Duration,
    },
    /// Also deletes the session's ephemerals, however many they are.
    EndSession(SessionId),
    /// `requested` is false when it only records the members that the leader was configured with.
    Members {
        members: Membership,
        requested: bool,
    },
    /// Its digest is of the state before, under the former settings.
    Digests(DigestSettings),
    /// A prediction at or after `disputed` is contested. Until the verdict nothing changes, and
    /// every replica tells the leader its digest.
    Challenge {
        disputed: Zxid,
    },
    /// Its digest is the one that a majority of the voters had at the challenge. The predictions
    /// from `void_from` up to here are void.
    Verdict {
        void_from: Zxid,
    },
    Nothing,
}

const MULTI: u8 = Write::FIRST_FREE_TAG;
const FAILED: u8 = MULTI + 1;
const MULTI_FAILED: u8 = MULTI + 2;
const OPEN_SESSION: u8 = MULTI + 3;
const ATTACH: u8 = MULTI + 4;
const END_SESSION: u8 = MULTI + 5;
const MEMBERS: u8 = MULTI + 6;
const NOTHING: u8 = MULTI + 7;
const DIGESTS: u8 = MULTI + 8;
const CHALLENGE: u8 = MULTI + 9;
const VERDICT: u8 = MULTI + 10;

impl<'a> Transaction<'a> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        self.body.encode(out);
        out.varint(self.author.0);
        out.varint(self.time.cast_unsigned());
        out.fixed(self.digest);
    }

    #[inline]
    pub fn decode(payload: &'a [u8]) -> Decoded<Self> {
        let r = &mut Reader(payload);
        Ok(Self {
            body: Body::decode(r)?,
            author: SessionId(r.varint()?),
            time: r.varint()?.cast_signed(),
            digest: r.fixed()?,
        })
    }

    /// The membership that `payload` sets, if any. Others are told by their first byte.
    pub fn membership_of(payload: &[u8]) -> Option<Membership> {
        Membership::decode(&mut Reader(payload.strip_prefix(&[MEMBERS])?)).ok()
    }
}

impl<'a> Body<'a> {
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Write(write) => write.encode(out),
            Self::Multi(writes) => {
                out.push(MULTI);
                Write::encode_list(writes, out);
            }
            Self::Failed(code) => {
                out.push(FAILED);
                out.int(-code.number());
            }
            Self::MultiFailed { parts, failed, code } => {
                out.push(MULTI_FAILED);
                out.varint(*parts as u64);
                out.varint(*failed as u64);
                out.int(-code.number());
            }
            Self::OpenSession { attachment, timeout, password } => {
                out.push(OPEN_SESSION);
                out.fixed(attachment.0);
                out.millis(*timeout);
                out.extend(password.0);
            }
            Self::Attach { session, attachment, timeout } => {
                out.push(ATTACH);
                out.varint(session.0);
                out.fixed(attachment.0);
                out.millis(*timeout);
            }
            Self::EndSession(session) => {
                out.push(END_SESSION);
                out.varint(session.0);
            }
            Self::Members { members, requested } => {
                out.push(MEMBERS);
                members.encode(out);
                out.push((*requested).into());
            }
            Self::Digests(settings) => {
                out.push(DIGESTS);
                settings.encode(out);
            }
            Self::Challenge { disputed } => {
                out.push(CHALLENGE);
                out.varint(disputed.0);
            }
            Self::Verdict { void_from } => {
                out.push(VERDICT);
                out.varint(void_from.0);
            }
            Self::Nothing => out.push(NOTHING),
        }
    }

    #[inline]
    pub fn decode(r: &mut Reader<'a>) -> Decoded<Self> {
        if r.0.first().is_some_and(|&tag| tag < Write::FIRST_FREE_TAG) {
            return Write::decode(r).map(Self::Write);
        }
        let code = |r: &mut Reader<'_>| {
            ErrorCode::from_number(r.int()?.wrapping_neg()).ok_or(Malformed("unknown error code"))
        };
        Ok(match r.byte()? {
            MULTI => Self::Multi(r.list(Write::decode)?),
            FAILED => Self::Failed(code(r)?),
            MULTI_FAILED => {
                Self::MultiFailed { parts: r.number()?, failed: r.number()?, code: code(r)? }
            }
            OPEN_SESSION => Self::OpenSession {
                attachment: Attachment(r.fixed()?),
                timeout: r.millis()?,
                password: Password(r.array()?),
            },
            ATTACH => Self::Attach {
                session: SessionId(r.varint()?),
                attachment: Attachment(r.fixed()?),
                timeout: r.millis()?,
            },
            END_SESSION => Self::EndSession(SessionId(r.varint()?)),
            MEMBERS => Self::Members { members: Membership::decode(r)?, requested: r.flag()? },
            DIGESTS => Self::Digests(DigestSettings::decode(r)?),
            CHALLENGE => Self::Challenge { disputed: Zxid(r.varint()?) },
            VERDICT => Self::Verdict { void_from: Zxid(r.varint()?) },
            NOTHING => Self::Nothing,
            _ => return Err(Malformed("unknown transaction")),
        })
    }
}
