//! The `zoo.cfg` keys for TLS and authentication.

use super::SecurityKeys;
use crate::config::Given;
use crate::config::keys::{Rule, When, store};
use crate::config::value::{self, Parsed, flag, number, path};
use crate::model::Address;

pub(super) const KERBEROS: &str = "Kerberos is not supported, only SASL's DIGEST-MD5";
const PEER_SASL: &str = "SASL between peers is not supported; use sslQuorum or a peerSecret";

/// As the main table, and searched before it.
#[rustfmt::skip]
pub(in crate::config) const KEYS: &[(&str, Rule)] = {
    use Rule::{Ignore, Refuse, Set, SetNamed, SetNearest, SetSecret, Warn};
    use When::{Always, Flag, OtherThan};
    &[
        ("secureClientPort", Set(store!(security.secure_port, |text| number::<u16>(text, 0..=65_535)))),
        ("secureClientPortAddress", Set(store!(security.secure_host, Address::parse_host))),
        ("client.portUnification", Set(store!(security.unifies_client_port, flag))),
        ("client.certReload", Set(store!(security.reloads_client_stores, flag))),
        ("sslQuorum", Set(store!(security.dials_peers_by_tls, flag))),
        ("portUnification", Set(store!(security.unifies_peer_port, flag))),
        ("sslQuorumReloadCertFiles", Set(store!(security.reloads_peer_stores, flag))),
        ("ssl.*", SetNamed(set_tls)),

        ("java.security.auth.login.config", Set(store!(security.jaas_file, jaas_path))),
        ("sasl.serverconfig", Set(store!(security.jaas_section, name))),
        ("SASLAuthenticationProvider.superPassword",
            SetSecret(store!(security.super_password, |text: &str| value::secret(text.as_bytes())))),
        ("superUser superUser.*", SetNamed(add_sasl_super_user)),
        ("X509AuthenticationProvider.superUser", Set(store!(security.x509_super_user, name))),
        ("authProvider.*", Set(check_provider)),
        ("allowSaslFailedClients", Set(store!(security.keeps_failed_clients, flag))),
        ("sessionRequireClientSASLAuth", Set(store!(security.requires_sasl, flag))),
        ("enforce.auth.enabled", Set(store!(security.enforces_schemes, flag))),
        ("enforce.auth.schemes", Set(store!(security.enforced_schemes, list))),
        ("requireClientAuthScheme", SetNearest(require_schemes)),
        ("ensembleAuthName", Set(store!(security.ensemble_names, list))),
        ("skipACL", Set(store!(security.skips_acls, skips_acls))),

        ("kerberos.removeHostFromPrincipal kerberos.removeRealmFromPrincipal", Refuse(Flag(true), KERBEROS)),
        ("kerberos.* java.security.krb5.* security.auth_to_local server.principal server.realm \
          quorum.auth.kerberos.*", Refuse(Always, KERBEROS)),
        ("quorum.auth.enableSasl quorum.auth.learnerRequireSasl quorum.auth.serverRequireSasl",
            Refuse(Flag(true), PEER_SASL)),
        ("DigestAuthenticationProvider.enabled",
            Refuse(Flag(false), "digest authentication cannot be turned off")),
        ("DigestAuthenticationProvider.digestAlg",
            Refuse(OtherThan("SHA1"), "digest authentication supports only SHA1")),
        ("letAnySaslUserDoX", Warn(Always, "not supported; a sasl ACL grants only to its user")),

        // These tune the JVM or its clients, or matter only beside a switch that is refused.
        ("quorum.auth.* jaasLoginRenew fips-mode sasl.client sasl.client.* sasl.clientconfig \
          java.security.egd", Ignore),
    ]
};

/// Every default is the strict choice, so a misspelt key lets nobody in.
fn set_tls(given: &mut Given, key: &str, value: &str) -> Parsed<Option<String>> {
    let SecurityKeys { client_tls, peer_tls, .. } = &mut given.security;
    let is_known = match key.strip_prefix("ssl.quorum.") {
        Some(name) => peer_tls.set(name, value),
        None => client_tls.set(key.trim_start_matches("ssl."), value),
    };
    Ok((!is_known?)
        .then(|| "unknown and ignored; mind the capitals, as in ssl.keyStore.location".into()))
}

fn add_sasl_super_user(given: &mut Given, key: &str, value: &str) -> Parsed<Option<String>> {
    given.security.sasl_super_users.insert(key.into(), name(value.trim())?);
    Ok(None)
}

/// Many guides give this key, and many who follow them believe that ZooKeeper heeds it.
fn require_schemes(given: &mut Given, text: &str) -> Parsed<Option<String>> {
    given.security.required_schemes = Some(list(text)?);
    Ok((!text.is_empty()).then(|| "unlike ZooKeeper, Zoolet enforces this".into()))
}

/// ZooKeeper's own providers are built in.
fn check_provider(_: &mut Given, class: &str) -> Parsed<()> {
    let scheme = class.strip_prefix("org.apache.zookeeper.server.auth.");
    match scheme.and_then(|rest| rest.strip_suffix("AuthenticationProvider")) {
        Some("SASL" | "X509" | "Digest" | "IP" | "Ensemble") => Ok(()),
        _ => {
            Err("only ZooKeeper's SASL, X509, Digest, IP and Ensemble providers are supported"
                .into())
        }
    }
}

/// A file with `true` has had its ACLs enforced all along, and must not lose them here.
fn skips_acls(text: &str) -> Parsed<bool> {
    match (text, flag(text)) {
        ("yes", _) => Ok(true),
        (_, Ok(false)) => Ok(false),
        _ => Err("expected yes or no; ZooKeeper checks ACLs unless this is exactly yes".into()),
    }
}

/// Java takes a URL too.
pub(super) fn jaas_path(text: &str) -> Parsed<std::path::PathBuf> {
    path(text.strip_prefix("file://").or(text.strip_prefix("file:")).unwrap_or(text))
}

fn name(text: &str) -> Parsed<String> {
    if text.is_empty() { Err("expected a name".into()) } else { Ok(text.into()) }
}

fn list(text: &str) -> Parsed<Vec<String>> {
    Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect())
}
