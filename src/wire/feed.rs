//! Zoolet's extension for change feeds. Only a client that offered it when it connected is ever
//! sent any of this.

use super::frame::framed;
use super::jute::{Put, Reader};
use crate::model::codec::{Decoded, Malformed};
use crate::model::{FeedId, FeedQuery, FeedStep, Page, Sequel, Zxid};

/// The xid of a page that is pushed.
pub const PAGE_XID: i32 = -0x5a4c;

pub fn encode_push(out: &mut Vec<u8>, feed: FeedId, page: &Page<'_>) {
    framed(out, |out| {
        out.int(PAGE_XID);
        out.long(page.through.0);
        out.int(0);
        out.long(feed.0);
        put_page(out, page);
    });
}

/// Takes what follows a reply header whose xid is [`PAGE_XID`].
pub fn decode_push(body: &[u8]) -> Decoded<(FeedId, Page<'_>)> {
    let mut reader = Reader::new(body);
    Ok((FeedId(reader.long()?), take_page(&mut reader)?))
}

pub(super) fn put_page(out: &mut Vec<u8>, page: &Page<'_>) {
    out.long(page.through.0);
    out.int(page.sequel as i32);
    out.bytes(&page.changes);
}

pub(super) fn take_page<'a>(reader: &mut Reader<'a>) -> Decoded<Page<'a>> {
    let through = Zxid(reader.long()?);
    let sequel = match reader.int()? {
        0 => Sequel::Pushed,
        1 => Sequel::Paused,
        2 => Sequel::Listing,
        _ => return Err(Malformed("unknown sequel to a page")),
    };
    let page = Page { through, sequel, changes: reader.bytes()?.into() };
    page.check().map(|()| page)
}

pub(super) fn put_query(out: &mut Vec<u8>, query: &FeedQuery) {
    out.long(query.id.0);
    out.flag(query.recursive);
    out.int(match query.step {
        FeedStep::Now => 0,
        FeedStep::After(_) => 1,
        FeedStep::Listing => 2,
        FeedStep::RestOfListing => 3,
        FeedStep::Pause => 4,
        FeedStep::End => 5,
    });
    if let FeedStep::After(zxid) = query.step {
        out.long(zxid.0);
    }
}

pub(super) fn take_query(reader: &mut Reader<'_>) -> Decoded<FeedQuery> {
    let (id, recursive) = (FeedId(reader.long()?), reader.flag()?);
    let step = match reader.int()? {
        0 => FeedStep::Now,
        1 => FeedStep::After(Zxid(reader.long()?)),
        2 => FeedStep::Listing,
        3 => FeedStep::RestOfListing,
        4 => FeedStep::Pause,
        5 => FeedStep::End,
        _ => return Err(Malformed("unknown step of a feed")),
    };
    Ok(FeedQuery { id, recursive, step })
}
