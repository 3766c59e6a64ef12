//! Snapshots. The first piece of the input lists bits to flip in the file; the others are blocks,
//! whose digest is put right, so that only their structure can refuse them.

#![no_main]

use libfuzzer_sys::fuzz_target;
use zoolet::journal::FileName;
use zoolet::model::{ErrorCode, ServerId, Zxid};
use zoolet::replica::{self, OnDamage};
use zoolet::tree::{SnapshotError, Tree};
use zoolet::zab::DiskOp;
use zoolet_fuzz::fake_disk::FakeDisk;
use zoolet_fuzz::node::journal_options;
use zoolet_fuzz::{assert_sound, blocks_of, load, pieces, samples, seed};

const ZXID: Zxid = Zxid(0x1_0000_0100);

fn seeds() -> [Vec<Vec<u8>>; 2] {
    let used = blocks_of(&samples::used_node(1).replica.shared().inspect().tree);
    [blocks_of(&Tree::default()), used].map(|blocks| [vec![vec![]], blocks].concat())
}

/// Stores `blocks` as if a leader had sent them, damages the file and recovers from it.
fn through_a_file(blocks: Vec<Vec<u8>>, flips: &[[u8; 2]]) -> zoolet::Result<Tree> {
    let (disk, options) = (FakeDisk::new(1), journal_options(ServerId(1)));
    let (mut journal, _) = replica::recover(&disk, &options, OnDamage::Refuse).unwrap();
    let mut work = vec![DiskOp::ReceiveSnapshot(ZXID)];
    work.extend(blocks.into_iter().map(|block| DiskOp::ReceiveBlock(block.into())));
    work.push(DiskOp::InstallSnapshot);
    journal.run(work, &mut Vec::new()).unwrap();
    journal.close().unwrap();
    let (area, name) = (FileName::Snapshot(ZXID).area(), FileName::Snapshot(ZXID).to_string());
    let bits = 8 * disk.contents(area, &name).len() as u64;
    for &bit in flips {
        disk.flip_bit(area, &name, u64::from(u16::from_le_bytes(bit)) % bits);
    }
    replica::recover(&disk, &options, OnDamage::Refuse).map(|(_, recovered)| recovered.tree)
}

fuzz_target!(init: seed(seeds()), |input: &[u8]| {
    let pieces = pieces(input);
    let mut blocks: Vec<_> = pieces[1..].iter().map(|piece| piece.to_vec()).collect();
    if let Err(SnapshotError::Digest { expected, actual, .. }) = load(ZXID, &blocks) {
        let header = blocks.iter_mut().find(|block| !block.is_empty()).unwrap();
        let at = header.array_windows().position(|bytes| *bytes == expected.0.to_le_bytes());
        header[at.unwrap()..][..8].copy_from_slice(&actual.0.to_le_bytes());
    }
    let digest = load(ZXID, &blocks).ok().inspect(assert_sound).map(|tree| tree.digest());
    let flips = pieces[0].as_chunks().0;
    match through_a_file(blocks, flips) {
        Ok(tree) => assert_eq!(Some(tree.digest()), digest),
        Err(error) => {
            assert_eq!(error.code(), ErrorCode::Corrupt, "{error}");
            assert!(digest.is_none() || !flips.is_empty(), "{error}");
        }
    }
});
