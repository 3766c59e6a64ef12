//! Client frames, decoded and then served by a lone replica: none may panic it or make it diverge.
//! Each piece of the input is a byte that says who sends it and when, and the body of a frame.

#![no_main]

use libfuzzer_sys::fuzz_target;
use zoolet::model::{Connect, ServerId};
use zoolet::replica::{self, OnDamage};
use zoolet::watch::ClientId;
use zoolet::wire::{self, ConnectRequest};
use zoolet_fuzz::node::{HISTORY_BYTES, Node, journal_options};
use zoolet_fuzz::{assert_sound, pieces, samples, seed};

const SECOND_CLIENT: u8 = 1;
const CONNECT: u8 = 2;
/// With `CONNECT`: as the last session granted, whose password the fuzzer could never guess.
const RESUME: u8 = 4;
const PIPELINED: u8 = 8;
const AFTER_A_PAUSE: u8 = 16;
/// The piece is what a server sends, and its second byte says in answer to what.
const REPLY: u8 = 32;
const BACKED_UP: u8 = 64;

fn seeds() -> Vec<Vec<Vec<u8>>> {
    let mut frame = Vec::new();
    let request =
        ConnectRequest { connect: samples::connect(), read_only: Some(false), is_extended: true };
    wire::encode_connect(&mut frame, &request);
    let mut session = vec![[&[CONNECT], &frame[4..]].concat()];
    session.extend(samples::requests().iter().map(|body| [&[0], &body[..]].concat()));
    let clients = samples::used_node(1).clients;
    let replies = clients.replies.into_iter().map(|(_, frame)| frame).zip(0..);
    let replies = replies.chain(clients.pushes.into_iter().map(|frame| (frame, 0)));
    let replies = replies.map(|(frame, index)| vec![[&[REPLY, index], &frame[4..]].concat()]);
    (1..=session.len()).map(|count| session[..count].to_vec()).chain(replies).collect()
}

fn decode_as_client(request: u8, body: &[u8]) {
    let _ = wire::decode_connect_reply(body);
    if let Some(request) = samples::requests().get(usize::from(request))
        && let Ok((_, body)) = wire::decode_reply_header(body)
    {
        let _ = wire::decode_reply(&wire::decode_request(request).unwrap().0, body);
        let _ = wire::decode_event(body);
        let _ = wire::decode_push(body);
    }
}

fuzz_target!(init: seed(seeds()), |input: &[u8]| {
    if let Ok(Some((body, size))) = wire::split_frame(input, 100) {
        assert_eq!(body, &input[4..size]);
    }
    let mut node = Node::lone();
    let mut connections = [ClientId(0); 2];
    for (piece, number) in pieces(input).into_iter().zip(1..) {
        let Some((&how, body)) = piece.split_first() else { continue };
        let client = &mut connections[usize::from(how & SECOND_CLIENT)];
        node.pass(if how & AFTER_A_PAUSE == 0 { 1 } else { 3000 });
        node.clients.are_backed_up = how & BACKED_UP != 0;
        if how & REPLY != 0 {
            body.split_first().inspect(|&(&request, body)| decode_as_client(request, body));
        } else if how & CONNECT == 0 {
            node.submit(*client, body);
        } else if let Ok(ConnectRequest { mut connect, .. }) = wire::decode_connect(body) {
            if let Some(grant) = node.clients.grants.last().filter(|_| how & RESUME != 0) {
                connect = Connect { session: grant.session, password: grant.password, ..connect };
            }
            node.replica.disconnect(std::mem::replace(client, ClientId(number)));
            node.connect(*client, connect);
        }
        if how & PIPELINED == 0 {
            node.settle();
        }
    }
    node.settle();
    assert_eq!(node.replica.failure(), None);
    assert_eq!(node.replica.finding(), None);
    assert_eq!(node.replica.outstanding(), 0);
    let state = node.replica.shared().inspect();
    assert_sound(&state.tree);
    assert!(state.history.weight() <= HISTORY_BYTES);
    node.journal.close().unwrap();
    let (_, recovered) =
        replica::recover(&node.disk, &journal_options(ServerId(1)), OnDamage::Refuse).unwrap();
    assert_eq!(recovered.tree.digest(), state.tree.digest());
});
