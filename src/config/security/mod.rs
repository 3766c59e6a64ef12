//! The settings for TLS and authentication, and the files that they name.

mod certificate;
mod jaas;
mod keys;
mod session;
mod store;
mod tls;
mod trust;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub use certificate::{is_for_host, subject_of};
pub(super) use keys::KEYS;
pub use session::{Login, SessionKeys, SessionSecurity};
pub use tls::Tls;

use self::tls::{ClientAuth, Purpose, TlsKeys};
use super::Secret;
use super::value::Parsed;
use crate::model::Address;

/// Each setting as it was given.
#[derive(Clone, Debug, Default)]
pub(super) struct SecurityKeys {
    secure_port: Option<u16>,
    secure_host: Option<String>,
    unifies_client_port: Option<bool>,
    reloads_client_stores: Option<bool>,
    client_tls: TlsKeys,
    dials_peers_by_tls: Option<bool>,
    unifies_peer_port: Option<bool>,
    reloads_peer_stores: Option<bool>,
    peer_tls: TlsKeys,
    jaas_file: Option<PathBuf>,
    jaas_section: Option<String>,
    super_password: Option<Secret>,
    /// By key, as there may be several.
    sasl_super_users: BTreeMap<String, String>,
    x509_super_user: Option<String>,
    keeps_failed_clients: Option<bool>,
    requires_sasl: Option<bool>,
    enforces_schemes: Option<bool>,
    enforced_schemes: Option<Vec<String>>,
    required_schemes: Option<Vec<String>>,
    ensemble_names: Option<Vec<String>>,
    skips_acls: Option<bool>,
}

/// Who may connect, and how they prove who they are.
#[derive(Clone, Default)]
pub struct Security {
    /// Port 0 means any free port.
    pub secure_listen: Option<Address>,
    /// The plain client port takes TLS too.
    pub unifies_client_port: bool,
    /// Present exactly if one of the two above asks for it.
    pub client_tls: Option<Arc<Tls>>,
    pub peer_tls: Option<PeerTls>,
    /// Passwords by user. `None` if there is no SASL.
    pub sasl_users: Option<BTreeMap<String, Secret>>,
    pub sasl_super_users: Vec<String>,
    pub x509_super_user: Option<String>,
    /// A client whose SASL fails stays connected, as nobody.
    pub keeps_failed_clients: bool,
    /// Unless this is empty, a client needs an identity in one of these.
    pub required_schemes: Vec<String>,
    /// The names that a client may give in the `ensemble` scheme; any, if there are none.
    pub ensemble_names: Vec<String>,
    pub skips_acls: bool,
}

#[derive(Clone)]
pub struct PeerTls {
    pub tls: Arc<Tls>,
    /// Otherwise it only accepts TLS.
    pub dials: bool,
    pub accepts_plain: bool,
    /// Nobody gets through the peer port without a trusted certificate.
    pub is_mutual: bool,
}

impl SecurityKeys {
    /// Reads the files. `default_host` is for the secure port.
    pub fn check(
        self,
        default_host: &str,
        has_peers: bool,
        warnings: &mut Vec<String>,
    ) -> Parsed<Security> {
        let is_on = |flag: Option<bool>| flag == Some(true);
        let secure_listen = match (self.secure_host.clone(), self.secure_port) {
            (Some(_), None) => {
                return Err("secureClientPortAddress needs a secureClientPort".into());
            }
            (host, port) => {
                port.map(|port| Address { host: host.unwrap_or(default_host.into()), port })
            }
        };
        let unifies_client_port = is_on(self.unifies_client_port);
        let client_tls = (secure_listen.is_some() || unifies_client_port).then(|| {
            Tls::load(
                self.client_tls.clone(),
                Purpose::ClientPort,
                is_on(self.reloads_client_stores),
            )
        });
        if client_tls.is_none() && self.client_tls.names_a_store() {
            warnings.push("ssl.*: without secureClientPort, clients cannot use TLS".into());
        }
        let (dials, accepts_plain) =
            (is_on(self.dials_peers_by_tls), is_on(self.unifies_peer_port));
        let peer_tls = (has_peers && (dials || accepts_plain)).then(|| {
            let tls =
                Tls::load(self.peer_tls.clone(), Purpose::Peers, is_on(self.reloads_peer_stores))?;
            let is_mutual = !accepts_plain && self.peer_tls.client_auth == ClientAuth::Need;
            Parsed::Ok(PeerTls { tls, dials, accepts_plain, is_mutual })
        });
        if has_peers && peer_tls.is_none() && self.peer_tls.names_a_store() {
            warnings.push("ssl.quorum.*: without sslQuorum=true, peers do not use TLS".into());
        }
        if is_on(self.skips_acls) {
            warnings.push("skipACL: every client of this server may do anything".into());
        }
        let sasl_users = self.sasl_users(warnings)?;
        let has_x509 = client_tls.is_some() && self.client_tls.client_auth != ClientAuth::None;
        let required_schemes = self.required_schemes(sasl_users.is_some(), has_x509)?;
        for (key, schemes) in [
            ("enforce.auth.schemes", &self.enforced_schemes),
            ("requireClientAuthScheme", &self.required_schemes),
        ] {
            if schemes.as_ref().is_some_and(|it| !it.is_empty() && *it != required_schemes) {
                let why = match required_schemes.is_empty() {
                    true => "without enforce.auth.enabled=true, clients need not authenticate",
                    false => "overruled by another setting that requires authentication",
                };
                warnings.push(format!("{key}: {why}"));
            }
        }
        if required_schemes.iter().any(|scheme| scheme == "digest" || scheme == "ip") {
            warnings.push("requiring digest or ip keeps no client out; use sasl or x509".into());
        }
        let requires_sasl = required_schemes.iter().any(|scheme| scheme == "sasl");
        Ok(Security {
            secure_listen,
            unifies_client_port,
            client_tls: client_tls.transpose()?,
            peer_tls: peer_tls.transpose()?,
            sasl_users,
            sasl_super_users: self.sasl_super_users.into_values().collect(),
            x509_super_user: self.x509_super_user,
            keeps_failed_clients: is_on(self.keeps_failed_clients) && !requires_sasl,
            required_schemes,
            ensemble_names: self.ensemble_names.unwrap_or_default(),
            skips_acls: is_on(self.skips_acls),
        })
    }

    fn sasl_users(&self, warnings: &mut Vec<String>) -> Parsed<Option<BTreeMap<String, Secret>>> {
        let Some(path) = &self.jaas_file else { return Ok(None) };
        let name = self.jaas_section.as_deref().unwrap_or("Server");
        let Some(options) = jaas::read_section(path, name)? else {
            let key = "java.security.auth.login.config";
            warnings.push(format!("{key}: {path:?} has no section {name:?}, so there is no SASL"));
            return Ok(None);
        };
        let user = |(key, password): (String, String)| {
            let name = key.strip_prefix("user_")?.to_owned();
            let overruling = self.super_password.clone().filter(|_| name == "super");
            Some((name, overruling.unwrap_or(Secret(password.into()))))
        };
        Ok(Some(options.into_iter().filter_map(user).collect()))
    }

    fn required_schemes(&self, has_sasl: bool, has_x509: bool) -> Parsed<Vec<String>> {
        let (key, schemes) = if self.requires_sasl == Some(true) {
            ("sessionRequireClientSASLAuth", vec!["sasl".to_owned()])
        } else if self.enforces_schemes == Some(true) {
            let schemes = self.enforced_schemes.clone().filter(|schemes| !schemes.is_empty());
            (
                "enforce.auth.schemes",
                schemes.ok_or("enforce.auth.enabled needs enforce.auth.schemes")?,
            )
        } else {
            ("requireClientAuthScheme", self.required_schemes.clone().unwrap_or_default())
        };
        for scheme in &schemes {
            let why = match &**scheme {
                "sasl" if !has_sasl => "sasl needs users from java.security.auth.login.config",
                "x509" if !has_x509 => "x509 needs a secureClientPort that asks for certificates",
                "sasl" | "x509" | "digest" | "ip" => continue,
                _ => "the schemes are sasl, x509, digest and ip",
            };
            return Err(format!("{key}: {why}"));
        }
        Ok(schemes)
    }
}
