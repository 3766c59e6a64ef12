//! Whom a certificate names, by ZooKeeper's rules.

use std::fmt::Write;
use std::net::IpAddr;

use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{CertificateError, Error};
use x509_parser::asn1_rs::{Tag, ToDer};
use x509_parser::prelude::{AttributeTypeAndValue, FromDer, GeneralName, X509Certificate};

/// The attributes that RFC 2253 has a word for.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

pub(super) fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>, Error> {
    match X509Certificate::from_der(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(CertificateError::BadEncoding.into()),
    }
}

/// The id that `x509` ACLs hold: the subject, as Java's `X500Principal.getName` writes it.
pub fn subject_of(der: &CertificateDer<'_>) -> Option<String> {
    let mut parts = Vec::new();
    for part in parse(der).ok()?.subject().iter_rdn() {
        parts.push(part.iter().map(attribute).collect::<Option<Vec<_>>>()?.join("+"));
    }
    parts.reverse();
    Some(parts.join(","))
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> Option<String> {
    let (number, value) = (attribute.attr_type().to_id_string(), attribute.attr_value());
    let keyword = KEYWORDS.iter().find(|known| known.0 == number).map(|known| known.1);
    let text = match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::T61String => {
            str::from_utf8(value.data).ok()
        }
        _ => None,
    };
    let mut written = format!("{}=", keyword.unwrap_or(&number));
    let Some(text) = keyword.and(text) else {
        written.push('#');
        value.to_der_vec().ok()?.iter().try_for_each(|byte| write!(written, "{byte:02x}")).ok()?;
        return Some(written);
    };
    let blank = [' ', '\r'];
    let inner =
        text.len() - text.trim_start_matches(blank).len()..text.trim_end_matches(blank).len();
    for (at, letter) in text.char_indices() {
        match letter {
            '\0' => written.push_str("\\00"),
            _ if ",=+<>#;\"\\".contains(letter) || !inner.contains(&at) => {
                written.extend(['\\', letter]);
            }
            _ => written.push(letter),
        }
    }
    Some(written)
}

/// Whether it is for `host`, a name or an address. The common name counts only in a certificate
/// with no other names for hosts, such as ZooKeeper's manual has `keytool` make.
pub fn is_for_host(der: &CertificateDer<'_>, host: &str) -> bool {
    let Ok(certificate) = parse(der) else { return false };
    let Ok(others) = certificate.subject_alternative_name() else { return false };
    let names_host = |name: &_| matches!(name, GeneralName::DNSName(_) | GeneralName::IPAddress(_));
    if others.is_some_and(|others| others.value.general_names.iter().any(names_host)) {
        let both = webpki::EndEntityCert::try_from(der).ok().zip(ServerName::try_from(host).ok());
        return both.is_some_and(|(it, host)| it.verify_is_valid_for_subject_name(&host).is_ok());
    }
    let common_name = certificate.subject().iter_common_name().last();
    common_name.and_then(|name| name.as_str().ok()).is_some_and(|name| matches(name, host))
}

fn matches(name: &str, host: &str) -> bool {
    if let Ok(address) = host.parse::<IpAddr>() {
        return name.parse() == Ok(address);
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    match (name.strip_prefix("*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => {
            domain.contains('.') && domain.eq_ignore_ascii_case(rest)
        }
        _ => name.eq_ignore_ascii_case(host),
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_in_a_common_name_stands_for_one_label_of_a_name() {
        assert!(matches("*.zk.example", "A.ZK.example.") && matches("::1", "0::1"));
        for (name, host) in [
            ("*.zk.example", "a.b.zk.example"),
            ("*.zk.example", "zk.example"),
            ("*.example", "zk.example"),
            ("*.0.0.1", "127.0.0.1"),
            ("zk.example", "zk.example.org"),
        ] {
            assert!(!matches(name, host), "{name} {host}");
        }
    }
}
