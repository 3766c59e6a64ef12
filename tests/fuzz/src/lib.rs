//! What the fuzz targets share.

#[path = "../../support/fake_disk.rs"]
pub mod fake_disk;
pub mod node;
pub mod samples;

use std::path::Path;

use zoolet::Zxid;
use zoolet::tree::{Loader, SnapshotError, Tree, View};

/// Divides an input into messages. Unlike a length, it survives insertions and deletions.
const SEPARATOR: &[u8; 4] = b"~~~~";

pub fn pieces(mut input: &[u8]) -> Vec<&[u8]> {
    let mut pieces = Vec::new();
    while let Some(end) = input.array_windows().position(|window| window == SEPARATOR) {
        pieces.push(&input[..end]);
        input = &input[end + SEPARATOR.len()..];
    }
    pieces.push(input);
    pieces
}

/// Starts the corpus with valid inputs, each given as its pieces.
pub fn seed(inputs: impl IntoIterator<Item = Vec<Vec<u8>>>) {
    let Some(corpus) = std::env::var_os("ZOOLET_FUZZ_CORPUS") else { return };
    for (number, pieces) in inputs.into_iter().enumerate() {
        let file = Path::new(&corpus).join(format!("seed-{number}"));
        std::fs::write(file, pieces.join(&SEPARATOR[..])).unwrap();
    }
}

pub fn blocks_of(tree: &Tree) -> Vec<Vec<u8>> {
    let (mut view, mut block, mut blocks) = (View::of(tree), Vec::new(), Vec::new());
    while view.next_block(&mut block, 100).unwrap() {
        blocks.push(block.clone());
    }
    blocks
}

pub fn load(zxid: Zxid, blocks: &[Vec<u8>]) -> Result<Tree, SnapshotError> {
    let mut loader = Loader::new(zxid);
    blocks.iter().try_for_each(|block| loader.feed(block))?;
    loader.finish()
}

/// Every znode can be reached and read, and the digest is the one that a snapshot recomputes.
pub fn assert_sound(tree: &Tree) {
    let znodes: Vec<_> = tree.get("/").unwrap().subtree().collect();
    assert_eq!(znodes.len(), tree.node_count());
    for znode in znodes {
        assert_eq!(tree.get(znode.path()).unwrap().stat(), znode.stat());
        assert_eq!(znode.child_names().iter().count(), znode.stat().num_children as usize);
    }
    assert_eq!(load(tree.zxid(), &blocks_of(tree)).unwrap().digest(), tree.digest());
}
