//! Key stores and trust stores: PEM, JKS and PKCS#12.

use std::path::{Path, PathBuf};

use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};
use pkcs8::{Document, EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, PrivateSec1KeyDer};
use sha1::{Digest, Sha1};

use crate::config::value::Parsed;
use crate::config::{Secret, file};

const WRONG_PASSWORD: &str = "the password is wrong, or the file is damaged";
const NO_KEY: &str = "it holds no private key with its certificate";

pub(super) type Certificates = Vec<CertificateDer<'static>>;

/// A private key, with its certificate and then those of the issuers.
pub(super) type KeyAndChain = (PrivateKeyDer<'static>, Certificates);

/// Where a store is, and what opens it.
#[derive(Clone, Debug, Default)]
pub(super) struct Store {
    pub location: Option<PathBuf>,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
}

/// The contents decide, as in Java, where `keytool` writes PKCS#12 to files named `.jks`.
enum Opened {
    Pem(String),
    Jks(jks::KeyStore, Vec<u8>),
    Pkcs12(p12_keystore::KeyStore),
}

impl Store {
    /// With several keys, that of the first alias.
    pub fn read_key(&self, path: &Path) -> Parsed<KeyAndChain> {
        let password = self.password()?;
        let (key, chain) = match open(path, &password)? {
            Opened::Pem(text) => (pem_key(&text, &password)?, pem_certificates(&text)?),
            Opened::Jks(store, password) => {
                let aliases = store.aliases().into_iter();
                let alias = aliases.filter(|it| store.is_private_key_entry(it)).min();
                let entry = (store.get_private_key_entry(&alias.ok_or(NO_KEY)?, &password))
                    .map_err(|_| "its key has another password than the store")?;
                let chain = entry.certificate_chain.into_iter().map(|it| it.content.into());
                (pkcs8_key(&entry.private_key), chain.collect())
            }
            Opened::Pkcs12(store) => {
                let (_, entry) = store.private_key_chain().ok_or(NO_KEY)?;
                let chain = entry.certs().iter().map(|it| it.as_der().to_vec().into());
                (pkcs8_key(entry.key().as_der()), chain.collect())
            }
        };
        if chain.is_empty() { Err(NO_KEY.into()) } else { Ok((key, chain)) }
    }

    /// As in Java, the certificate of a key in the store is trusted too, but not its issuers.
    pub fn read_trusted(&self, path: &Path) -> Parsed<Certificates> {
        let trusted: Certificates = match open(path, &self.password()?)? {
            Opened::Pem(text) => pem_certificates(&text)?,
            Opened::Jks(store, _) => {
                let certificate = |alias: &String| match store.get_trusted_certificate_entry(alias)
                {
                    Ok(entry) => Some(entry.certificate),
                    _ => store
                        .get_private_key_entry_certificate_chain(alias)
                        .ok()?
                        .into_iter()
                        .next(),
                };
                store.aliases().iter().filter_map(certificate).map(|it| it.content.into()).collect()
            }
            Opened::Pkcs12(store) => {
                let certificates = store.entries().filter_map(|(_, entry)| match entry {
                    KeyStoreEntry::Certificate(certificate) => Some(certificate),
                    KeyStoreEntry::PrivateKeyChain(entry) => entry.certs().first(),
                    KeyStoreEntry::Secret(_) => None,
                });
                certificates.map(|it| it.as_der().to_vec().into()).collect()
            }
        };
        if trusted.is_empty() { Err("it holds no trusted certificate".into()) } else { Ok(trusted) }
    }

    /// As in ZooKeeper, a file overrules a password that is given outright.
    fn password(&self) -> Parsed<String> {
        let Some(path) = &self.password_file else {
            return Ok(self.password.as_ref().map_or("", Secret::as_text).to_owned());
        };
        let text = file::read_text(path).map_err(|why| format!("passwordPath={path:?}: {why}"))?;
        Ok(text.trim_end_matches(['\r', '\n']).to_owned())
    }
}

fn open(path: &Path, password: &str) -> Parsed<Opened> {
    match &file::read_bytes(path).map_err(|error| error.to_string())?[..] {
        bytes @ [0xfe, 0xed, 0xfe, 0xed, ..] => open_jks(bytes, password),
        [0xce, 0xce, 0xce, 0xce, ..] => Err("JCEKS is not supported; convert it to PKCS12".into()),
        bytes @ [0x30, 0x80..=0x84, ..] => {
            match p12_keystore::KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict) {
                Ok(store) => Ok(Opened::Pkcs12(store)),
                Err(p12_keystore::error::Error::MacError(_)) => Err(WRONG_PASSWORD.into()),
                Err(error) => Err(format!("it cannot be read as PKCS12: {error}")),
            }
        }
        bytes => match String::from_utf8_lossy(bytes) {
            text if text.contains("-----BEGIN ") => Ok(Opened::Pem(text.into_owned())),
            _ => Err("it is not PEM, JKS or PKCS12".into()),
        },
    }
}

fn open_jks(bytes: &[u8], password: &str) -> Parsed<Opened> {
    let password: Vec<u8> = (password.chars().map(u8::try_from).collect::<Result<_, _>>())
        .map_err(|_| "the password of a JKS store must be in ISO-8859-1; convert it to PKCS12")?;
    // The parser checks this only at the end, having believed the lengths in a damaged file.
    let (contents, digest) = bytes.split_last_chunk::<20>().ok_or(WRONG_PASSWORD)?;
    let key = [&jks::common::password_bytes(&password), jks::common::WHITENER_MESSAGE].concat();
    if Sha1::new().chain_update(key).chain_update(contents).finalize()[..] != *digest {
        return Err(WRONG_PASSWORD.into());
    }
    let options = jks::KeyStoreOptions { case_exact_aliases: true, ..Default::default() };
    let mut store = jks::KeyStore::with_options(options);
    store.load(bytes, &password).map_err(|error| format!("it cannot be read as JKS: {error}"))?;
    Ok(Opened::Jks(store, password))
}

fn pkcs8_key(der: &[u8]) -> PrivateKeyDer<'static> {
    PrivatePkcs8KeyDer::from(der.to_vec()).into()
}

/// An elliptic-curve key with `point` as its public half, which ring requires and Java leaves out.
/// `None` unless both are of the size of P-256 or P-384. Loading the result checks that they match.
pub(super) fn with_point(key: &PrivateKeyDer<'_>, point: &[u8]) -> Option<PrivateKeyDer<'static>> {
    let sec1 = match key {
        PrivateKeyDer::Sec1(key) => key.secret_sec1_der(),
        _ => PrivateKeyInfoRef::try_from(key.secret_der()).ok()?.private_key.as_bytes(),
    };
    // RFC 5915: SEQUENCE { INTEGER 1, OCTET STRING secret, [1] BIT STRING point }.
    let [0x30, _, 2, 1, 1, 4, size, rest @ ..] = sec1 else { return None };
    let (before, between): (&[u8], &[u8]) = match (size, point.len()) {
        (32, 65) => (&[0x30, 107, 2, 1, 1, 4, 32], &[0xa1, 68, 3, 66, 0]),
        (48, 97) => (&[0x30, 0x81, 155, 2, 1, 1, 4, 48], &[0xa1, 100, 3, 98, 0]),
        _ => return None,
    };
    let secret = rest.get(..usize::from(*size))?;
    Some(PrivateSec1KeyDer::from([before, secret, between, point].concat()).into())
}

/// The parser's own errors may quote the file, and so the key.
fn pem_certificates(text: &str) -> Parsed<Certificates> {
    let all: Result<_, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    all.map_err(|_| "its PEM is malformed".into())
}

fn pem_key(text: &str, password: &str) -> Parsed<PrivateKeyDer<'static>> {
    const BEGIN: &str = "-----BEGIN ENCRYPTED PRIVATE KEY-----";
    const END: &str = "-----END ENCRYPTED PRIVATE KEY-----";
    const OLD_CIPHER: &str =
        "its key is not encrypted by PBES2; convert it with `openssl pkcs8 -topk8 -v2 aes256`";
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err(OLD_CIPHER.into());
    }
    let Some(start) = text.find(BEGIN) else {
        return PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|_| NO_KEY.into());
    };
    let section = text[start..].split_inclusive(END).next().unwrap_or_default();
    let (_, document) = Document::from_pem(section).map_err(|_| "its PEM is malformed")?;
    let locked =
        EncryptedPrivateKeyInfoRef::try_from(document.as_bytes()).map_err(|_| OLD_CIPHER)?;
    Ok(pkcs8_key(locked.decrypt(password).map_err(|_| WRONG_PASSWORD)?.as_bytes()))
}
