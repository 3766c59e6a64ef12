//! Recovery from a valid directory that the input has edited. The first byte says whether the
//! checksums are then put right; every six after it are one edit.

#![no_main]

// The checksums of records are salted, so they are made by the journal's own code.
#[allow(dead_code)]
#[path = "../../../src/journal/record.rs"]
mod record;

use libfuzzer_sys::fuzz_target;
use record::{Header, MARK_BYTES, Salt};
use zoolet::digest::Digest;
use zoolet::journal::{FileName, list_records};
use zoolet::model::{self, ServerId, Zxid};
use zoolet::replica::{self, OnDamage};
use zoolet::zab::{DiskOp, ReadId};
use zoolet_fuzz::fake_disk::FakeDisk;
use zoolet_fuzz::node::journal_options;
use zoolet_fuzz::{assert_sound, samples, seed};

const RESEAL: u8 = 1;
/// The server was killed, and did not close its journal.
const KILLED: u8 = 2;

struct Original {
    closed: FakeDisk,
    killed: FakeDisk,
    digest: Digest,
}

thread_local! {
    static ORIGINAL: Original = {
        let node = samples::used_node(4);
        let (killed, digest) = (node.disk.copy(1), node.replica.shared().inspect().tree.digest());
        node.journal.close().unwrap();
        Original { closed: node.disk, killed, digest }
    };
}

fn edit(disk: &FakeDisk, [file, kind, low, high, value, count]: [u8; 6]) {
    let files = disk.files();
    let Some((area, name)) = files.get(usize::from(file) % files.len().max(1)) else { return };
    let mut bytes = disk.contents(*area, name);
    let at = usize::from(u16::from_le_bytes([low, high])) % (bytes.len() + 1);
    let span = at..bytes.len().min(at + usize::from(count));
    match kind % 16 {
        0 => return disk.delete(*area, name),
        1 => bytes.truncate(at),
        2 => drop(bytes.drain(span)),
        3 => drop(bytes.splice(at..at, vec![value; count.into()])),
        4 => bytes[span].fill(value),
        5 => bytes.extend_from_within(span),
        6 => {
            let (area, name) = &files[usize::from(value) % files.len()];
            bytes = disk.contents(*area, name);
        }
        _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte ^= value),
    }
    disk.put(*area, name, &bytes);
}

/// With no manifest and no sound header left, nothing tells a directory from a new one.
fn is_wiped(disk: &FakeDisk, original: &FakeDisk) -> bool {
    disk.files().iter().all(|(area, name)| {
        let header = |disk: &FakeDisk| field::<64>(&disk.contents(*area, name), 0);
        matches!(FileName::parse(name), Some(FileName::Segment(_)))
            && header(disk) != header(original)
    })
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// Gives the size of the envelope at the start of `bytes`.
fn reseal_envelope(bytes: &mut [u8]) -> Option<usize> {
    let length = u32::from_le_bytes(field(bytes, 16)?) as usize;
    for (start, end) in [(0, 12), (20, 20 + length)] {
        let checksum = crc32fast::hash(bytes.get(start..end)?);
        bytes.get_mut(end..end + 4)?.copy_from_slice(&checksum.to_le_bytes());
    }
    Some(24 + length)
}

fn reseal_segment(bytes: &mut [u8], mut at: usize) -> Option<()> {
    let salt = Salt(u64::from_le_bytes(field(bytes, 44)?));
    let mut zxid = Zxid(u64::from_le_bytes(field(bytes, 52)?));
    while field(bytes, at)? != [0; 5] {
        let mut entry = Vec::new();
        if let Some((header, size)) = Header::decode(&bytes[at..]) {
            zxid = header.zxid_after(zxid)?;
            let payload = bytes[at + size..].get(..header.length as usize)?;
            header.write(salt, zxid, at as u64, payload, &mut entry);
        } else {
            let committed = Zxid(u64::from_le_bytes(field(bytes, at + MARK_BYTES - 8)?));
            record::write_mark(salt, at as u64, committed, &mut entry);
        }
        bytes[at..][..entry.len()].copy_from_slice(&entry);
        at += entry.len();
    }
    None
}

fn reseal_snapshot(blocks: &mut [u8], zxid: Zxid) -> Option<()> {
    let mut at = 0;
    loop {
        let length = u32::from_le_bytes(field(blocks, at)?);
        let block = blocks.get(at + 12..)?.get(..length as usize).unwrap_or_default();
        let fields = u64::from(crc32fast::hash(block)) << 32 | u64::from(length);
        let sealed = [zxid.0, at as u64, fields].map(u64::to_le_bytes);
        blocks[at..][..8].copy_from_slice(&fields.to_le_bytes());
        blocks[at + 8..][..4]
            .copy_from_slice(&crc32fast::hash(sealed.as_flattened()).to_le_bytes());
        at += 12 + length as usize;
    }
}

fn reseal(name: &str, bytes: &mut Vec<u8>) -> Option<()> {
    let header = reseal_envelope(bytes)?;
    match FileName::parse(name)? {
        FileName::Manifest => *bytes = bytes[..header].repeat(2),
        FileName::Segment(_) => reseal_segment(bytes, header)?,
        FileName::Snapshot(zxid) => reseal_snapshot(&mut bytes[header..], zxid)?,
        _ => {}
    }
    Some(())
}

fuzz_target!(init: seed((0..4).map(|how| vec![vec![how, 0, 7, 70, 0, 1, 1]])), |input: &[u8]| {
    let Some((&how, edits)) = input.split_first() else { return };
    let (original, digest) = ORIGINAL.with(|original| {
        let disk = if how & KILLED == 0 { &original.closed } else { &original.killed };
        (disk.clone(), original.digest)
    });
    let disk = original.copy(1);
    edits.as_chunks().0.iter().for_each(|&bytes| edit(&disk, bytes));
    if how & RESEAL != 0 {
        for (area, name) in disk.files() {
            let mut bytes = disk.contents(area, &name);
            reseal(&name, &mut bytes);
            disk.put(area, &name, &bytes);
        }
    }
    let was_wiped = is_wiped(&disk, &original);
    let _ = list_records(&disk, drop);
    let options = journal_options(ServerId(1));
    for on_damage in [OnDamage::Refuse, OnDamage::Salvage] {
        let disk = disk.copy(1);
        let Ok((mut journal, recovered)) = replica::recover(&disk, &options, on_damage) else {
            assert!(edits.len() >= 6, "the original was refused");
            continue;
        };
        assert_sound(&recovered.tree);
        if how & (RESEAL | KILLED) == 0 && !was_wiped && !recovered.stored.promises.forgetful {
            assert_eq!(recovered.tree.digest(), digest, "something was lost in silence");
        }
        let after = recovered.stored.history.base();
        let read = DiskOp::ReadLog { id: ReadId(1), after, max_bytes: 1 << 20 };
        // Recovery need not read the segments before its snapshot, so this may still meet damage.
        let _ = journal.run([read], &mut Vec::new());
    }
});
