//! Listing a journal's records without changing it or decoding a payload.

use super::manifest::Manifest;
use super::segment::{End, Entry, Segment, SegmentReader};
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
    let mut records = Records::new(&store, &manifest);
    while let Some(record) = records.advance()? {
        visit(record);
    }
    Ok(())
}

/// A cursor over the records, up to a torn tail.
pub struct Records<'a, D: Disk> {
    store: &'a Store<D>,
    /// The first is the one being read.
    segments: &'a [Segment],
    newest: u64,
    reader: Option<SegmentReader<D>>,
    payload: Vec<u8>,
}

impl<'a, D: Disk> Records<'a, D> {
    pub(super) fn new(store: &'a Store<D>, manifest: &'a Manifest) -> Self {
        let (segments, newest) = (&manifest.segments, manifest.last_number);
        Self { store, segments, newest, reader: None, payload: Vec::new() }
    }

    pub fn advance(&mut self) -> Result<Option<RecordInfo>> {
        while let Some(segment) = self.segments.first() {
            let Some(reader) = &mut self.reader else {
                let end = if segment.number == self.newest { End::TornAfter } else { End::Exactly };
                self.reader = Some(SegmentReader::open(self.store, segment, end(segment.last()))?);
                continue;
            };
            match reader.next()? {
                Some(Entry::Record { zxid, offset, payload, .. }) => {
                    payload.clone_into(&mut self.payload);
                    let (length, file) = (payload.len(), segment.name());
                    return Ok(Some(RecordInfo { zxid, length, file, offset }));
                }
                Some(Entry::Mark { .. }) => {}
                None => (self.segments, self.reader) = (&self.segments[1..], None),
            }
        }
        Ok(None)
    }

    /// Of the record that [`Records::advance`] last gave.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }
}
