//! Authentication on the client port: certificates, SASL, and turning away those who show neither.

use rustls::pki_types::CertificateDer;

use super::client_port::ClientPort;
use super::sys;
use crate::config::Secret;
use crate::config::security::subject_of;
use crate::model::{Credentials, ErrorCode, Query, Read, Request, Zxid};
use crate::watch::ClientId;
use crate::wire::digest_md5::{self, Nonce};
use crate::wire::{self, sasl};

/// How far a connection has got with SASL. It has one try.
#[derive(Default)]
pub(super) enum Sasl {
    #[default]
    Unused,
    Challenged(Box<Nonce>),
    Over,
}

impl ClientPort<'_> {
    /// What a client has before it sends anything.
    pub(super) fn first_credentials(&self, id: ClientId) -> Result<Credentials, String> {
        let security = &self.settings.security;
        let connection = self.outlets.connections.get(id).ok_or("it has gone")?;
        let mut who = Credentials::of_address(connection.address.ip());
        if let Some(certificate) = connection.certificate() {
            self.add_subject(&mut who, certificate)
                .ok_or("its certificate's subject is unusable")?;
        }
        Ok(who.skipping_acls(security.skips_acls))
    }

    fn add_subject(&self, who: &mut Credentials, certificate: &CertificateDer<'_>) -> Option<()> {
        let subject = subject_of(certificate)?;
        let is_super = self.settings.security.x509_super_user.as_ref() == Some(&subject);
        // All certificates with no subject would be one identity.
        if subject.is_empty() { Some(()) } else { who.grant("x509", &subject, is_super).ok() }
    }

    fn credentials(&mut self, id: ClientId) -> Option<&mut Credentials> {
        let guest = self.outlets.connections.get_mut(id)?.guest.as_mut();
        guest.or_else(|| self.replica.credentials_mut(id))
    }

    /// Whether it has yet to show an identity that the server requires.
    #[inline]
    pub(super) fn is_stranger(&mut self, id: ClientId) -> bool {
        let required = &self.settings.security.required_schemes;
        let has_one = |who: &mut Credentials| required.iter().any(|it| who.view().has_scheme(it));
        !required.is_empty() && !self.credentials(id).is_some_and(has_one)
    }

    /// For a request that authenticates, or comes from a stranger. Gives it back unless it has been
    /// dealt with. `frame` is the request as it came.
    #[cold]
    pub(super) fn screen<'a>(
        &mut self,
        id: ClientId,
        tag: &wire::Tag,
        request: Request<'a>,
        frame: &[u8],
    ) -> Option<Request<'a>> {
        match &request {
            _ if tag.is_sasl() => self.answer_sasl(id, tag, frame),
            Request::Auth { scheme, secret } if scheme == "ensemble" => {
                let names = &self.settings.security.ensemble_names;
                let is_meant = names.iter().any(|name| name.as_bytes() == &**secret);
                if is_meant || names.is_empty() || secret.is_empty() {
                    return Some(Request::Read(Read { path: "".into(), query: Query::Ping }));
                }
                // With no reply, so that the client tries its next server.
                self.turn_away(id, None, "it is looking for another ensemble");
            }
            _ if tag.authenticates() || !self.is_stranger(id) => return Some(request),
            _ => {
                self.turn_away(id, Some((tag, ErrorCode::AuthRequired)), "it has not authenticated")
            }
        }
        None
    }

    fn answer_sasl(&mut self, id: ClientId, tag: &wire::Tag, frame: &[u8]) {
        let security = &self.settings.security;
        let token = match self.advance_sasl(id, frame) {
            Ok(token) => token,
            Err(_) if security.keeps_failed_clients => None,
            Err(why) => {
                let is_required = security.required_schemes.iter().any(|scheme| scheme == "sasl");
                let code =
                    if is_required { ErrorCode::AuthRequired } else { ErrorCode::AuthFailed };
                return self.turn_away(id, Some((tag, code)), &format!("SASL failed: {why}"));
            }
        };
        if let Some(out) = self.outlets.connections.output(id) {
            sasl::encode_reply(out, tag.xid, token.as_ref().map(String::as_bytes));
        }
    }

    /// The token to answer with. As in ZooKeeper, a server without SASL has none, and no objection.
    fn advance_sasl(&mut self, id: ClientId, frame: &[u8]) -> Result<Option<String>, &'static str> {
        let security = &self.settings.security;
        let Some(users) = &security.sasl_users else { return Ok(None) };
        let state = &mut self.outlets.connections.get_mut(id).ok_or("it has gone")?.sasl;
        let before = std::mem::replace(state, Sasl::Over);
        let token = sasl::decode_request(frame).map_err(|_| "its request is malformed")?;
        match before {
            Sasl::Unused if token.is_empty() => {
                let nonce = sys::random().map_err(|_| "the system has no random bytes")?;
                *state = Sasl::Challenged(Box::new(nonce));
                Ok(Some(digest_md5::challenge(&nonce)))
            }
            Sasl::Unused => Err("it does not use DIGEST-MD5; Kerberos is not supported"),
            Sasl::Challenged(nonce) => {
                let password_of = |user: &str| users.get(user).map(Secret::as_text);
                let (user, confirmation) = digest_md5::verify(&nonce, token, password_of)?;
                let is_super = security.sasl_super_users.contains(&user);
                let who = self.credentials(id).ok_or("it has gone")?;
                who.grant("sasl", &user, is_super).map_err(|_| "it has too many identities")?;
                Ok(Some(confirmation))
            }
            Sasl::Over => Err("it has had its try"),
        }
    }

    fn turn_away(&mut self, id: ClientId, reply: Option<(&wire::Tag, ErrorCode)>, why: &str) {
        let connections = &mut self.outlets.connections;
        if let Some(connection) = connections.get(id) {
            tracing::warn!("refused client {}: {why}", connection.address);
        }
        if let Some((tag, code)) = reply {
            connections.reply(id, tag, connections.timings.turn, Zxid::ZERO, Err(code));
        }
        connections.drain(id);
    }
}
