//! No input makes a decoder panic, or believe a count that it claims.

use super::*;

fn mangle(random: &mut fastrand::Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let number = random.choice([i32::MIN, -2, -1, 0, 1, 14, 21, i32::MAX]).unwrap();
        match random.u8(..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = random.u8(..)),
            _ => bytes[at..].iter_mut().zip(number.to_be_bytes()).for_each(|(old, new)| *old = new),
        }
    }
    bytes
}

#[test]
fn mangled_input_is_decoded_or_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for (request, reply) in exchanges() {
        let sent = request_body(&request);
        let (tag, _) = decode_request(&sent).unwrap();
        let answer = body_of(|out| encode_reply(out, &tag, Zxid(1), Ok(&reply)));
        for _ in 0..2000 {
            let input = mangle(&mut random, &sent);
            match decode_request(&input) {
                Err(_) => assert!(input.len() < 8),
                Ok((_, Request::Read(Read { query: Query::Refused(_), .. }))) => refused += 1,
                Ok((_, request)) => {
                    accepted += 1;
                    assert_eq!(decode_request(&request_body(&request)).unwrap().1, request);
                }
            }
            let _ = (split_frame(&input, 100), decode_connect(&input));

            let input = mangle(&mut random, &answer);
            let _ = decode_connect_reply(&input);
            if let Ok((_, body)) = decode_reply_header(&input) {
                let _ = (decode_reply(&tag, body), decode_event(body));
            }
        }
    }
    assert!(accepted > 1000 && refused > 1000, "{accepted} accepted, {refused} refused");
}
