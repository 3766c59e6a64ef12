use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha1::{Digest, Sha1};
use subtle::ConstantTimeEq;

use super::ErrorCode;
use super::codec::{Encode, Reader};

/// Credentials travel to the leader with every write, so their size is limited.
const MAX_ENCODED_BYTES: usize = 16 << 10;
const SUPER_SCHEME: &str = "super";
/// Marks a client of a server that has `skipACL`. It is no identity, and is never listed.
const UNCHECKED_SCHEME: &str = "";

/// The identities that a connection has proved, kept encoded: most ACLs never look at them.
#[derive(Clone, Default)]
pub struct Credentials(Vec<u8>);

/// A view of [`Credentials`], here or as forwarded to the leader.
#[derive(Clone, Copy, Default)]
pub struct CredentialsRef<'a>(pub &'a [u8]);

impl Credentials {
    /// What a network client has before it authenticates.
    pub fn of_address(address: IpAddr) -> Self {
        let mut encoded = Vec::new();
        encoded.text("ip");
        encoded.text(&address.to_canonical().to_string());
        Self(encoded)
    }

    /// The super user's, which pass every ACL.
    pub fn of_super_user() -> Self {
        let mut credentials = Self::default();
        credentials.add(SUPER_SCHEME, "").expect("there is room for one identity");
        credentials
    }

    /// With `skips`, they pass every ACL without being the super user's.
    pub fn skipping_acls(mut self, skips: bool) -> Self {
        if skips {
            self.0.text(UNCHECKED_SCHEME);
            self.0.text("");
        }
        self
    }

    /// Adds the identity that `secret` proves in `scheme`, and the super user's if that is
    /// `super_digest`.
    pub fn authenticate(
        &mut self,
        scheme: &str,
        secret: &[u8],
        super_digest: Option<&str>,
    ) -> Result<(), ErrorCode> {
        let id = match scheme {
            "digest" => digest_id(secret),
            // The address is known already; what the client claims is ignored.
            "ip" => return Ok(()),
            "x509" if self.view().has_scheme(scheme) => return Ok(()),
            _ => return Err(ErrorCode::AuthFailed),
        };
        let is_super = super_digest.is_some_and(|it| it.as_bytes().ct_eq(id.as_bytes()).into());
        self.grant(scheme, &id, is_super)
    }

    /// Adds an identity that has been proved, and the super user's if it `is_super`.
    pub fn grant(&mut self, scheme: &str, id: &str, is_super: bool) -> Result<(), ErrorCode> {
        if is_super {
            self.add(SUPER_SCHEME, "")?;
        }
        self.add(scheme, id)
    }

    fn add(&mut self, scheme: &str, id: &str) -> Result<(), ErrorCode> {
        if !self.view().iter().any(|known| known == (scheme, id)) {
            if self.0.len() + id.len() > MAX_ENCODED_BYTES {
                return Err(ErrorCode::AuthFailed);
            }
            self.0.text(scheme);
            self.0.text(id);
        }
        Ok(())
    }

    pub fn view(&self) -> CredentialsRef<'_> {
        CredentialsRef(&self.0)
    }
}

impl<'a> CredentialsRef<'a> {
    /// Whether they pass every ACL.
    pub fn is_super_user(self) -> bool {
        self.entries().any(|(scheme, _)| matches!(scheme, SUPER_SCHEME | UNCHECKED_SCHEME))
    }

    pub fn has_scheme(self, wanted: &str) -> bool {
        self.iter().any(|(scheme, _)| scheme == wanted)
    }

    /// Each identity's scheme and id.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.entries().filter(|&(scheme, _)| scheme != UNCHECKED_SCHEME)
    }

    fn entries(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let mut reader = Reader(self.0);
        std::iter::from_fn(move || Some((reader.text().ok()?, reader.text().ok()?)))
    }
}

/// Turns `user:password` into the id that `digest` ACLs hold.
pub(super) fn digest_id(secret: &[u8]) -> String {
    let text = String::from_utf8_lossy(secret);
    let user = text.split(':').next().unwrap_or_default();
    format!("{user}:{}", BASE64_STANDARD.encode(Sha1::digest(text.as_bytes())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_identity_is_zookeepers_and_is_held_once() {
        let mut credentials = Credentials::of_address("::ffff:10.0.0.1".parse().unwrap());
        credentials.authenticate("digest", b"super:test", None).unwrap();
        credentials.authenticate("digest", b"super:test", None).unwrap();
        assert_eq!(credentials.authenticate("other", b"", None), Err(ErrorCode::AuthFailed));
        assert_eq!(
            credentials.view().iter().collect::<Vec<_>>(),
            [("ip", "10.0.0.1"), ("digest", "super:D/InIHSb7yEEbrWz8b9l71RjZJU=")]
        );
    }
}
