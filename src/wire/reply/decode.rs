use crate::model::codec::{Decoded, Malformed};
use crate::model::{ErrorCode, Names, Reply, Stat, Zxid};
use crate::wire::jute::Reader;
use crate::wire::{Tag, backup, feed, opcode};

/// How every reply and event begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyHeader {
    pub xid: i32,
    pub zxid: Option<Zxid>,
    /// ZooKeeper's number for the error, or 0.
    pub error: i32,
}

impl ReplyHeader {
    /// An error that has no [`ErrorCode`] is given as `SystemError`.
    #[inline]
    pub fn result(&self) -> Result<(), ErrorCode> {
        result_of(self.error)
    }
}

#[inline]
fn result_of(error: i32) -> Result<(), ErrorCode> {
    match error {
        0 => Ok(()),
        _ => Err(ErrorCode::from_number(error).unwrap_or(ErrorCode::SystemError)),
    }
}

/// Splits the body of a frame from a server into its header and what follows.
#[inline]
pub fn decode_reply_header(body: &[u8]) -> Decoded<(ReplyHeader, &[u8])> {
    let mut reader = Reader::new(body);
    let (xid, zxid, error) = (reader.int()?, reader.optional_zxid()?, reader.int()?);
    Ok((ReplyHeader { xid, zxid, error }, reader.rest()))
}

/// Takes what follows a header with no error. A stat that the protocol leaves out is all zeros.
#[inline]
pub fn decode_reply<'a>(tag: &Tag, body: &'a [u8]) -> Decoded<Reply<'a>> {
    let reader = &mut Reader::new(body);
    match tag.opcode {
        opcode::MULTI => multi(reader),
        opcode::MULTI_READ => multi_read(reader),
        other => single(other, reader),
    }
}

#[inline]
fn single<'a>(opcode: i32, reader: &mut Reader<'a>) -> Decoded<Reply<'a>> {
    Ok(match opcode {
        opcode::GET_DATA | opcode::RECONFIG => Reply::Data(reader.nullable()?, reader.stat()?),
        opcode::SET_DATA | opcode::EXISTS | opcode::SET_ACL => Reply::Stat(reader.stat()?),
        opcode::CREATE => Reply::Created(reader.text()?, Stat::default()),
        opcode::CREATE2 | opcode::CREATE_CONTAINER | opcode::CREATE_TTL => {
            Reply::Created(reader.text()?, reader.stat()?)
        }
        opcode::DELETE => Reply::Deleted,
        opcode::CHECK => Reply::Checked,
        opcode::GET_CHILDREN => {
            Reply::Children(Names::from_iter(reader.list(Reader::bytes)?), Stat::default())
        }
        opcode::GET_CHILDREN2 => {
            Reply::Children(Names::from_iter(reader.list(Reader::bytes)?), reader.stat()?)
        }
        opcode::GET_ACL => Reply::Acl(reader.acl()?.into_vec().into(), reader.stat()?),
        opcode::GET_ALL_CHILDREN_NUMBER => Reply::Count(reader.int()?),
        opcode::GET_EPHEMERALS => Reply::Paths(reader.list(Reader::bytes)?),
        opcode::WHO_AM_I => Reply::Identities(reader.list(|r| Ok((r.text()?, r.text()?)))?),
        opcode::SYNC => Reply::Synced(reader.text()?),
        opcode::BACKUP => backup::take_block(reader)?,
        opcode::FEED => Reply::Page(feed::take_page(reader)?),
        opcode::PING
        | opcode::AUTH
        | opcode::ADD_WATCH
        | opcode::CHECK_WATCHES
        | opcode::REMOVE_WATCHES
        | opcode::SET_WATCHES
        | opcode::SET_WATCHES2
        | opcode::CLOSE_SESSION => Reply::Done,
        _ => return Err(Malformed("reply of an unknown type")),
    })
}

fn multi<'a>(reader: &mut Reader<'a>) -> Decoded<Reply<'a>> {
    let (mut replies, mut parts, mut failure) = (Vec::new(), 0, None);
    while let Some(opcode) = reader.part()? {
        match opcode {
            opcode::ERROR => {
                failure = failure.or(result_of(reader.int()?).err().map(|code| (parts, code)));
            }
            _ => replies.push(single(opcode, reader)?),
        }
        parts += 1;
    }
    match failure {
        Some((failed, code)) => Ok(Reply::MultiFailed { parts, failed, code }),
        None if replies.len() == parts => Ok(Reply::Multi(replies)),
        None => Err(Malformed("a multi failed with no error")),
    }
}

fn multi_read<'a>(reader: &mut Reader<'a>) -> Decoded<Reply<'a>> {
    let mut parts = Vec::new();
    while let Some(opcode) = reader.part()? {
        parts.push(match opcode {
            opcode::ERROR => Err(result_of(reader.int()?)
                .err()
                .ok_or(Malformed("a read failed with no error"))?),
            _ => Ok(single(opcode, reader)?),
        });
    }
    Ok(Reply::MultiRead(parts))
}
