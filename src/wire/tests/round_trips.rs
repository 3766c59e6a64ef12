//! What one side encodes, the other decodes.

use std::borrow::Cow;

use super::*;

#[test]
fn every_request_and_reply_comes_back() {
    for (request, reply) in exchanges() {
        let sent = request_body(&request);
        let (tag, decoded) = decode_request(&sent).unwrap();
        assert_eq!(decoded, request);
        assert_eq!(encode_request(&mut Vec::new(), 7, &request).as_ref(), Ok(&tag));
        assert_eq!(tag.closes_connection(Ok(())), request == Request::Close);

        let answer = body_of(|out| encode_reply(out, &tag, Zxid(5), Ok(&reply)));
        let (header, body) = decode_reply_header(&answer).unwrap();
        assert_eq!(header.result(), Ok(()));
        assert_eq!(decode_reply(&tag, body), Ok(reply));
    }
}

#[test]
fn a_request_cut_short_is_refused_and_spare_bytes_are_ignored() {
    for (request, _) in exchanges() {
        let mut sent = request_body(&request);
        for length in 0..sent.len() {
            let decoded = decode_request(&sent[..length]).ok().map(|(_, request)| request);
            let refused = read("", Query::Refused(ErrorCode::MarshallingError));
            assert_eq!(decoded, (length >= 8).then_some(refused), "{length} bytes of {request:?}");
        }
        sent.extend(b"spare");
        assert_eq!(decode_request(&sent).unwrap().1, request);
    }
}

#[test]
fn a_create_borrows_from_its_frame() {
    let sent = request_body(&Request::Write(create(CreateMode::Persistent)));
    let Request::Write(Write::Create { path, data, acl, .. }) = decode_request(&sent).unwrap().1
    else {
        panic!("not a create");
    };
    assert!(matches!((path, data), (Cow::Borrowed(_), Some(Cow::Borrowed(_)))) && !acl.spilled());
}

#[test]
fn a_request_with_no_encoding_appends_nothing() {
    let mut out = vec![1];
    let request = read("/a", Query::AddWatch(WatchKinds::DATA));
    assert_eq!(encode_request(&mut out, 1, &request), Err(ErrorCode::BadArguments));
    assert_eq!(out, [1]);
}

#[test]
fn each_create_in_a_long_multi_is_answered_in_its_own_form() {
    let is_plain = |part: usize| part.is_multiple_of(3) && !(70..200).contains(&part);
    let part = &request_body(&Request::Write(create(CreateMode::Persistent)))[8..];
    let mut sent = vec![0, 0, 0, 7, 0, 0, 0, 14];
    for index in 0..300 {
        let opcode = if is_plain(index) { opcode::CREATE } else { opcode::CREATE2 };
        jute::start_part(&mut sent, opcode, -1);
        sent.extend(part);
    }
    jute::end_parts(&mut sent);
    let (tag, _) = decode_request(&sent).unwrap();
    let reply = Reply::Multi(vec![Reply::Created("/a", STAT); 300]);
    let answer = body_of(|out| encode_reply(out, &tag, Zxid(1), Ok(&reply)));
    let due = |part| Reply::Created("/a", if is_plain(part) { Stat::default() } else { STAT });
    assert_eq!(decode_reply(&tag, &answer[16..]), Ok(Reply::Multi((0..300).map(due).collect())));
}

#[test]
fn handshakes_and_events_come_back() {
    let (session, password, timeout) = (SessionId(!1), Password([3; 16]), Duration::from_secs(4));
    let connect = Connect { session, password, timeout, last_seen: Zxid(5) };
    for (read_only, extended) in [(None, None), (Some(false), Some(9)), (Some(true), None)] {
        let request = ConnectRequest { connect, read_only, is_extended: extended.is_some() };
        assert_eq!(decode_connect(&body_of(|out| encode_connect(out, &request))), Ok(request));
        for granted in [None, Some((session, password, timeout))] {
            let reply = ConnectReply { granted, read_only, extended };
            let answer = body_of(|out| encode_connect_reply(out, &reply));
            assert_eq!(decode_connect_reply(&answer), Ok(reply));
        }
    }
    use EventKind::*;
    for (zxid, kind) in [None, Some(Zxid(1))].into_iter().cycle().zip([
        Created,
        Deleted,
        DataChanged,
        ChildrenChanged,
    ]) {
        let event = body_of(|out| encode_event(out, zxid, kind, "/a"));
        let (header, body) = decode_reply_header(&event).unwrap();
        assert_eq!(header, ReplyHeader { xid: EVENT_XID, zxid, error: 0 });
        assert_eq!(decode_event(body), Ok((kind, "/a")));
    }
}
