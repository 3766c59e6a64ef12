//! Every message is its length in four bytes, then a body of that length.

/// A length after which the stream cannot be followed any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a frame's length is {length} bytes, but must be from 0 to {max} (jute.maxbuffer)")]
pub struct FrameError {
    pub length: i32,
    pub max: usize,
}

/// The body of the first frame in `input` and the bytes that the frame takes up, or `None` until
/// all of it is there. A body longer than `max` is refused as soon as its length is.
#[inline]
pub fn split_frame(input: &[u8], max: usize) -> Result<Option<(&[u8], usize)>, FrameError> {
    let Some((prefix, rest)) = input.split_first_chunk() else {
        return Ok(None);
    };
    let length = i32::from_be_bytes(*prefix);
    match usize::try_from(length) {
        Ok(size) if size <= max => Ok(rest.get(..size).map(|body| (body, prefix.len() + size))),
        _ => Err(FrameError { length, max }),
    }
}

/// Appends a frame around whatever `body` appends.
#[inline]
pub(super) fn framed<T>(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>) -> T) -> T {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    let result = body(out);
    let length = super::jute::length(out.len() - start - 4);
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    result
}
