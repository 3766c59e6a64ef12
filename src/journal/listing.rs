//! Listing a journal's records without changing it or decoding a payload.

use super::manifest::Manifest;
use super::segment::{End, Entry, SegmentReader};
use super::store::Store;
use super::{Disk, FileName};
use crate::model::{Result, Zxid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordInfo {
    pub zxid: Zxid,
    /// Of the payload.
    pub length: usize,
    pub file: FileName,
    /// Of the header.
    pub offset: u64,
}

/// Visits every record in order, up to a torn tail. Damage ends the listing with an error.
pub fn list_records<D: Disk>(disk: &D, mut visit: impl FnMut(RecordInfo)) -> Result<()> {
    let store = Store(disk.clone());
    let manifest = Manifest::load(&store)?;
    for segment in &manifest.segments {
        let newest = segment.number == manifest.last_number;
        let end = if newest { End::TornAfter } else { End::Exactly };
        let mut reader = SegmentReader::open(&store, segment, end(segment.last()))?;
        while let Some(entry) = reader.next()? {
            if let Entry::Record { zxid, offset, payload, .. } = entry {
                visit(RecordInfo { zxid, length: payload.len(), file: segment.name(), offset });
            }
        }
    }
    Ok(())
}
