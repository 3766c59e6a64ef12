//! Bytes written out from the protocol's definition, and so independent of the encoders.

use super::*;
use crate::model::ErrorCode::{BadArguments, MarshallingError, Unimplemented};

const STAT_BYTES: &str = "1L 2L 3L 4L 5 -6 7 8L 9 10 11L";
const CREATE: &str = "'/a 'v 1 31 'world 'anyone";
const END: &str = "-1 x01 -1";

/// `5` is an int, `5L` a long, `'text` a string with its length, and `x0aff` bytes in hex.
fn bytes(fields: &str) -> Vec<u8> {
    let mut out = Vec::new();
    for field in fields.split_whitespace() {
        if let Some(text) = field.strip_prefix('\'') {
            out.extend((text.len() as u32).to_be_bytes());
            out.extend(text.bytes());
        } else if let Some(hex) = field.strip_prefix('x') {
            let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
            out.extend((0..hex.len()).step_by(2).map(byte));
        } else if let Some(long) = field.strip_suffix('L') {
            out.extend(long.parse::<i64>().unwrap().to_be_bytes());
        } else {
            out.extend(field.parse::<i32>().unwrap().to_be_bytes());
        }
    }
    out
}

#[track_caller]
fn assert_decodes(fields: &str, expected: Request<'_>) {
    assert_eq!(decode_request(&bytes(&format!("7 {fields}"))).unwrap().1, expected, "{fields}");
}

/// Checks the answer to a request with xid 7 at zxid 9, and returns whether it is the last.
#[track_caller]
fn assert_answer(request: &str, result: Result<&Reply<'_>, ErrorCode>, expected: &str) -> bool {
    let (tag, _) = decode_request(&bytes(&format!("7 {request}"))).unwrap();
    assert_eq!(body_of(|out| encode_reply(out, &tag, Zxid(9), result)), bytes(expected));
    tag.closes_connection(result)
}

#[test]
fn a_frame_is_refused_by_its_length_alone() {
    assert_eq!(split_frame(b"\0\0\0", 2), Ok(None));
    assert_eq!(split_frame(b"\0\0\0\x02a", 2), Ok(None));
    assert_eq!(split_frame(b"\0\0\0\x02abc", 2), Ok(Some((&b"ab"[..], 6))));
    assert_eq!(split_frame(&[255; 4], usize::MAX).unwrap_err().length, -1);
    assert_eq!(
        split_frame(b"\0\0\0\x03", 2).unwrap_err().to_string(),
        "a frame's length is 3 bytes, but must be from 0 to 2 (jute.maxbuffer)"
    );
}

#[test]
fn handshakes() {
    let timeout = Duration::from_secs(4);
    let connect =
        Connect { session: SessionId(6), timeout, last_seen: Zxid(5), ..Connect::default() };
    for password in ["-1", "'", "'short", "'seventeen-bytes-x"] {
        let request = decode_connect(&bytes(&format!("0 5L 4000 6L {password} x01")));
        assert_eq!(
            request,
            Ok(ConnectRequest { connect, read_only: Some(true), is_extended: false })
        );
    }
    assert_eq!(decode_connect(&bytes("0 -1L -1 0L -1")), Ok(ConnectRequest::default()));

    let granted = Some((SessionId(6), Password(*b"0123456789abcdef"), timeout));
    let reply = |granted, read_only| {
        body_of(|out| {
            encode_connect_reply(out, &ConnectReply { granted, read_only, extended: None })
        })
    };
    assert_eq!(reply(granted, Some(false)), bytes("0 4000 6L '0123456789abcdef x00"));
    assert_eq!(reply(None, None), bytes("0 0 0L 16 0L 0L"));
}

#[test]
fn the_flags_pick_the_kind_of_znode() {
    let ttl = CreateMode::TtlSequential(Duration::from_millis((1 << 40) - 1));
    for (opcode, flags, mode) in [
        (1, "4", CreateMode::Container),
        (19, "0", CreateMode::Persistent),
        (15, "3", CreateMode::EphemeralSequential),
        (21, "1 -1L", CreateMode::Ephemeral),
        (21, "6 1099511627775L", ttl),
    ] {
        assert_decodes(&format!("{opcode} {CREATE} {flags}"), Request::Write(create(mode)));
    }
}

#[test]
fn nulls_and_bad_text_that_are_accepted() {
    assert_decodes("4 2 x2fff x02", read("/\u{fffd}", Query::Data { watch: true }));
    assert_decodes("103 -1", read("", Query::Ephemerals));
    assert_decodes("103 1 x20", read("", Query::Ephemerals));
    let set_acl = |acl| Request::Write(Write::SetAcl { path: "/a".into(), acl, version: 0 });
    assert_decodes("7 '/a -1 0", set_acl(AclList::new()));
    assert_decodes("7 '/a 1 1 'auth -1 0", set_acl([Acl::new(Perms::READ, "auth", "")].into()));
    let unwatched = Read { path: "/a".into(), query: Query::Data { watch: false } };
    assert_decodes(&format!("22 4 x00 -1 '/a x01 {END}"), read("", Query::Multi(vec![unwatched])));
}

#[test]
fn refusals() {
    let refused = |fields: &str, code| assert_decodes(fields, read("", Query::Refused(code)));
    refused(&format!("21 {CREATE} 7 -1L"), BadArguments);
    // The leader refuses these, so that in a multi they fail as one part.
    for tail in ["5 0L", "5 -1L", "0 0L", "0 1000L"] {
        let (acl, mode) = ([Acl::anyone(Perms::ALL)].into(), CreateMode::Ttl(Duration::ZERO));
        let create = Write::Create { path: "/a".into(), data: Some(b"v".into()), acl, mode };
        assert_decodes(&format!("21 {CREATE} {tail}"), Request::Write(create));
    }
    refused(&format!("1 {CREATE} 5"), BadArguments);
    refused(&format!("14 1 x00 -1 {CREATE} 5 {END}"), MarshallingError);
    for fields in [
        "4 -1 x00",
        "4 -2 x00",
        "5 '/a 2147483647 0",
        "7 '/a 2147483647 1 'ip '::1",
        "7 '/a 1 1 'world -1 0",
        "106 '/a 2",
        "18 '/a 0",
        "101 0L 0 -1 0",
        "101 0L 2147483647 '/a",
        &format!("14 1 x00 -1 {CREATE} 7 {END}"),
        &format!("14 4 x00 -1 '/a x00 {END}"),
        &format!("14 7 x00 -1 '/a 0 0 {END}"),
        &format!("22 2 x00 -1 '/a 0 {END}"),
    ] {
        refused(fields, MarshallingError);
        assert!(!assert_answer(fields, Err(MarshallingError), "7 9L -5"));
    }
    for fields in ["13 '/a 0", "20 '/a", "0", "10", "-10", "108"] {
        refused(fields, Unimplemented);
        assert!(assert_answer(fields, Err(Unimplemented), "7 -1L -6"));
    }
    refused("102 '", ErrorCode::AuthFailed);
    assert!(assert_answer("102 '", Err(ErrorCode::AuthFailed), "7 0L -115 -1"));
    assert!(assert_answer("100 0 'x 'y", Err(ErrorCode::AuthFailed), "7 0L -115"));
    assert!(!assert_answer("16 -1 -1 -1 -1L", Err(Unimplemented), "7 9L -6"));
}

#[test]
fn replies() {
    let (created, children) =
        (Reply::Created("/a", STAT), Reply::Children([b"b"].into_iter().collect(), STAT));
    assert_answer(&format!("1 {CREATE} 0"), Ok(&created), "7 9L 0 '/a");
    assert_answer(&format!("15 {CREATE} 0"), Ok(&created), &format!("7 9L 0 '/a {STAT_BYTES}"));
    assert_answer("8 '/a x00", Ok(&children), "7 9L 0 1 'b");
    assert_answer("12 '/a x00", Ok(&children), &format!("7 9L 0 1 'b {STAT_BYTES}"));
    assert_answer("4 '/a x00", Ok(&Reply::Data(None, STAT)), &format!("7 9L 0 -1 {STAT_BYTES}"));
    assert_answer("106 '/a 0", Ok(&Reply::Done), "7 9L 0 0");
    assert_answer("11", Ok(&Reply::Done), "-2 9L 0");
    assert_answer("100 0 'digest 'u:p", Ok(&Reply::Done), "7 0L 0");
    assert_answer("9 '/", Err(ErrorCode::NoLeader), "7 9L -4");
    assert_answer("9 '/", Err(ErrorCode::Storage), "7 9L -1");
    let event = body_of(|out| encode_event(out, None, EventKind::ChildrenChanged, "/a"));
    assert_eq!(event, bytes("-1 -1L 0 4 3 '/a"));
}

#[test]
fn replies_to_a_multi() {
    let request = format!("14 1 x00 -1 {CREATE} 0 19 x00 -1 {CREATE} 4 13 x00 -1 '/a 0 {END}");
    let created = Reply::Created("/a", STAT);
    let done = Reply::Multi(vec![created.clone(), created, Reply::Checked]);
    let parts = format!("1 x00 0 '/a 15 x00 0 '/a {STAT_BYTES} 13 x00 0");
    assert_answer(&request, Ok(&done), &format!("7 9L 0 {parts} {END}"));

    let failed = Reply::MultiFailed { parts: 3, failed: 1, code: ErrorCode::NodeExists };
    let parts = "-1 x00 0 0  -1 x00 -110 -110  -1 x00 -2 -2";
    assert_answer(&request, Ok(&failed), &format!("7 9L 0 {parts} {END}"));
}
