//! Logging in by SASL, which comes before anything else on each connection.

use std::io;

use tokio::io::AsyncWriteExt;

use super::dial::{Failure, read_frame};
use crate::config::security::Login;
use crate::runtime::stream::Stream;
use crate::runtime::sys;
use crate::wire::digest_md5::Response;
use crate::wire::{self, sasl};

pub(super) async fn log_in(stream: &mut Stream, login: &Login) -> Result<(), Failure> {
    let challenge =
        exchange(stream, 1, &[]).await?.ok_or(Failure::Login("it has no SASL users"))?;
    let response =
        Response::new(&challenge, &login.user, login.password.as_text(), &sys::random()?);
    let response = response.map_err(Failure::Login)?;
    let confirmation = exchange(stream, 2, response.token.as_bytes()).await?;
    let confirmation = confirmation.ok_or(Failure::Login("wrong user name or password"))?;
    response.check_confirmation(&confirmation).map_err(Failure::Login)
}

/// `None` if the server gives an error, or no token.
async fn exchange(stream: &mut Stream, xid: i32, token: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let mut frame = Vec::new();
    sasl::encode_request(&mut frame, xid, token);
    stream.write_all(&frame).await?;
    let frame = read_frame(stream).await?;
    let (header, body) = wire::decode_reply_header(&frame).map_err(io::Error::other)?;
    match header.result() {
        _ if header.xid != xid => Err(io::Error::other("a reply out of order")),
        Ok(()) => Ok(sasl::decode_reply(body).map_err(io::Error::other)?.map(<[u8]>::to_vec)),
        Err(_) => Ok(None),
    }
}
