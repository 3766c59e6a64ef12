//! Zoolet's extension for backups.

use super::jute::{Put, Reader};
use crate::model::codec::{Decoded, Malformed};
use crate::model::{BackupQuery, BackupStep, FeedId, Reply, Zxid};

pub(super) fn put_query(out: &mut Vec<u8>, query: BackupQuery) {
    out.long(query.id.0);
    out.int(query.step as i32);
}

pub(super) fn take_query(reader: &mut Reader<'_>) -> Decoded<BackupQuery> {
    let id = FeedId(reader.long()?);
    let step = match reader.int()? {
        0 => BackupStep::Begin,
        1 => BackupStep::Next,
        2 => BackupStep::End,
        _ => return Err(Malformed("unknown step of a backup")),
    };
    Ok(BackupQuery { id, step })
}

pub(super) fn put_block(out: &mut Vec<u8>, zxid: Zxid, block: &[u8]) {
    out.long(zxid.0);
    out.bytes(block);
}

pub(super) fn take_block<'a>(reader: &mut Reader<'a>) -> Decoded<Reply<'a>> {
    Ok(Reply::Block(Zxid(reader.long()?), reader.bytes()?.into()))
}
