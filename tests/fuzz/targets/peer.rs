//! Peer frames and all within them, decoded and then handed to the servers of a working ensemble.
//! Each piece of the input is a byte that picks the receiver, and a message without its checksum.

#![no_main]

use bytes::BytesMut;
use libfuzzer_sys::fuzz_target;
use zoolet::model::codec::Reader;
use zoolet::model::{Member, Membership, Reconfig, ServerId, Transaction};
use zoolet::replica::members_after;
use zoolet::runtime::link::{put_frame, take_frame};
use zoolet::tree::{Effects, Tree};
use zoolet::watch::ClientId;
use zoolet::zab::Message;
use zoolet_fuzz::node::Node;
use zoolet_fuzz::{assert_sound, pieces, samples, seed};

const IDS: [ServerId; 2] = [ServerId(1), ServerId(2)];
const MEMBER_LINES: &str = "server.4=[::1%lo]:1:2:observer;h:3, server.5=e:1;2";

fn members() -> Membership {
    let member = |id| Member::parse(ServerId(id), &format!("host{id}:2888")).unwrap();
    Membership::new([1, 2, 3].map(member).into())
}

fn frame_of(message: &Message) -> Vec<u8> {
    let mut frame = Vec::new();
    let bulk = put_frame(message, &mut frame);
    frame.extend(bulk.into_iter().flatten());
    frame
}

/// Two servers of three, with a session on each.
struct Pair {
    nodes: [Node; 2],
    /// All that they have sent, as pieces of input.
    transcript: Vec<Vec<u8>>,
}

impl Pair {
    fn serving() -> Self {
        let mut pair = Self { nodes: IDS.map(|id| Node::new(id, members())), transcript: vec![] };
        for (node, peer) in pair.nodes.iter_mut().zip(IDS.into_iter().rev()) {
            node.replica.handle_link_opened(peer, &mut node.clients);
        }
        for _ in 0..100 {
            if pair.nodes.iter().any(|node| node.replica.leader().is_none()) {
                pair.nodes.iter_mut().for_each(|node| node.pass(100));
                pair.settle();
            }
        }
        pair.nodes.iter_mut().for_each(|node| node.connect(ClientId(1), samples::connect()));
        pair.settle();
        assert!(pair.nodes.iter().all(|node| node.replica.accepts(ClientId(1))));
        pair
    }

    fn deliver(&mut self, to: usize, message: Message) {
        let node = &mut self.nodes[to];
        if node.replica.failure().is_none() {
            node.replica.handle_message(IDS[1 - to], message, &mut node.clients);
        }
    }

    fn settle(&mut self) {
        for _ in 0..30 {
            let sent = self.nodes.each_mut().map(Node::settle);
            if sent.iter().all(Vec::is_empty) {
                return;
            }
            for (to, message) in sent.into_iter().flatten() {
                let to = IDS.iter().position(|&id| id == to).expect("there is no other link");
                self.transcript.push([&[to as u8], &frame_of(&message)[8..]].concat());
                self.deliver(to, message);
            }
        }
    }
}

fn seeds() -> Vec<Vec<Vec<u8>>> {
    let mut seeds = vec![vec![MEMBER_LINES.into()], vec!["1,2,3".into()]];
    for sender in 0..2 {
        let mut pair = Pair::serving();
        let election = std::mem::take(&mut pair.transcript);
        for body in samples::requests() {
            pair.nodes[sender].submit(ClientId(1), &body);
            pair.settle();
        }
        seeds.extend(election.iter().chain(&pair.transcript).map(|piece| vec![piece.clone()]));
        seeds.extend([election, pair.transcript]);
    }
    seeds
}

fn read_member_lines(text: &str) {
    let change = Reconfig { joining: Some(text.into()), ..Default::default() };
    if let Ok(members) = members_after(&members(), &change) {
        let mut encoded = Vec::new();
        members.encode(&mut encoded);
        assert_eq!(Membership::decode(&mut Reader(&encoded)), Ok(members));
    }
    let change = Reconfig { leaving: change.joining, ..Default::default() };
    assert!(members_after(&members(), &change).map_or(true, |left| !left.voters().is_empty()));
}

/// Applies them whatever digest they predict, which a replica would stop at.
fn apply_transactions(message: &Message, tree: &mut Tree) {
    let Message::Propose { batch, .. } = message else { return };
    for (_, payload) in batch.iter() {
        let Ok(transaction) = Transaction::decode(payload) else { continue };
        let mut encoded = Vec::new();
        transaction.encode(&mut encoded);
        assert_eq!(Transaction::decode(&encoded).as_ref(), Ok(&transaction));
        tree.apply(zoolet::Zxid(tree.zxid().0 + 1), &transaction, &mut Effects::new());
    }
}

fuzz_target!(init: seed(seeds()), |input: &[u8]| {
    let _ = take_frame(&mut input.into());
    read_member_lines(&String::from_utf8_lossy(input));
    let (mut pair, mut tree) = (None, Tree::default());
    for piece in pieces(input) {
        let Some((&to, body)) = piece.split_first() else { continue };
        let header = [body.len() as u32, crc32fast::hash(body)].map(u32::to_le_bytes);
        let mut frame = BytesMut::from(&[header.as_flattened(), body].concat()[..]);
        let Ok(message) = take_frame(&mut frame).map(Option::unwrap) else { continue };
        assert_eq!(take_frame(&mut frame_of(&message)[..].into()), Ok(Some(message.clone())));
        apply_transactions(&message, &mut tree);
        let pair = pair.get_or_insert_with(Pair::serving);
        pair.deliver(usize::from(to & 1), message);
        pair.settle();
    }
    assert_sound(&tree);
});
