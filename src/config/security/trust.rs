//! Judging the other side's certificate.
//!
//! Chains are webpki's work. Two kinds of certificate that it refuses are common around ZooKeeper,
//! and are judged here: one that is itself in the trust store, and one of X.509 version 1, which is
//! what `openssl x509 -req` long made by default.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
    TrustAnchor, UnixTime,
};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    CertificateError, DigitallySignedStruct, DistinguishedName, Error, OtherError, SignatureScheme,
};
use webpki::{EndEntityCert, KeyUsage, RawPublicKeyEntity};
use x509_parser::prelude::{ParsedExtension, X509Certificate, X509Version};

use super::certificate::{is_for_host, parse, subject_of};
use super::store::Certificates;

#[derive(Debug)]
pub(super) struct Trust {
    /// Those that are trusted for themselves alone.
    leaves: Certificates,
    authorities: Certificates,
    /// One for each of `authorities`.
    anchors: Vec<TrustAnchor<'static>>,
    /// Tells a client with several keys which to use.
    subjects: Vec<DistinguishedName>,
    algorithms: WebPkiSupportedAlgorithms,
    pub checks_server_name: bool,
    pub needs_client_certificate: bool,
}

impl Trust {
    /// What cannot be parsed is left out, since a system's store may hold anything.
    pub fn new(certificates: Certificates, algorithms: WebPkiSupportedAlgorithms) -> Option<Self> {
        let mut trust = Self {
            leaves: Vec::new(),
            authorities: Vec::new(),
            anchors: Vec::new(),
            subjects: Vec::new(),
            algorithms,
            checks_server_name: true,
            needs_client_certificate: true,
        };
        for der in certificates {
            let Ok(anchor) = webpki::anchor_from_trusted_cert(&der) else { continue };
            let Ok(certificate) = parse(&der) else { continue };
            if may_issue(&certificate) {
                trust.subjects.push(DistinguishedName::in_sequence(&anchor.subject));
                trust.anchors.push(anchor.to_owned());
                trust.authorities.push(der);
            } else {
                trust.subjects.push(certificate.issuer().as_raw().to_vec().into());
                trust.leaves.push(der);
            }
        }
        (!trust.subjects.is_empty()).then_some(trust)
    }

    fn check(
        &self,
        der: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        now: UnixTime,
        usage: KeyUsage,
    ) -> Result<(), Error> {
        let certificate = parse(der)?;
        let (validity, second) = (certificate.validity(), now.as_secs().cast_signed());
        if second < validity.not_before.timestamp() {
            return Err(CertificateError::NotValidYet.into());
        } else if second > validity.not_after.timestamp() {
            return Err(CertificateError::Expired.into());
        } else if self.leaves.contains(der) || self.authorities.contains(der) {
            return Ok(());
        } else if certificate.version() == X509Version::V1 {
            return self.check_version_1(&certificate);
        }
        let (all, anchors) = (self.algorithms.all, &self.anchors);
        let verdict = EndEntityCert::try_from(der).and_then(|it| {
            it.verify_for_usage(all, anchors, issuers, now, usage, None, None).map(drop)
        });
        verdict.map_err(|error| match error {
            webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer.into(),
            webpki::Error::RequiredEkuNotFoundContext(_) => CertificateError::InvalidPurpose.into(),
            other => CertificateError::Other(OtherError(Arc::new(other))).into(),
        })
    }

    /// Its issuer must be in the store itself, and be free to name anyone.
    fn check_version_1(&self, certificate: &X509Certificate<'_>) -> Result<(), Error> {
        let (signed, signature) =
            (certificate.tbs_certificate.as_ref(), &certificate.signature_value);
        let free =
            self.authorities.iter().zip(&self.anchors).filter(|it| it.1.name_constraints.is_none());
        let is_issued = free.filter_map(|(der, _)| parse(der).ok()).any(|issuer| {
            issuer.subject().as_raw() == certificate.issuer().as_raw()
                && has_signed(&issuer, self.algorithms.all, signed, &signature.data)
        });
        // Nothing would check the extensions, which this version cannot have.
        match is_issued && certificate.extensions().is_empty() {
            true => Ok(()),
            false => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn check_tls12(&self, message: &[u8], der: &CertificateDer<'_>, proof: &Proof) -> Signed {
        let scheme = self.algorithms.mapping.iter().find(|known| known.0 == proof.scheme);
        match has_signed(&parse(der)?, scheme.map_or(&[], |it| it.1), message, proof.signature()) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn check_tls13(&self, message: &[u8], der: &CertificateDer<'_>, proof: &Proof) -> Signed {
        let certificate = parse(der)?;
        let key = certificate.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, proof, &self.algorithms)
    }
}

/// webpki would let anything in the store vouch for others, so that whoever had been given one name
/// could take any. As in Java, one of version 1 may, since it has no way to say so.
fn may_issue(certificate: &X509Certificate<'_>) -> bool {
    let mut is_authority = certificate.version() == X509Version::V1;
    for extension in certificate.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::BasicConstraints(constraints) => is_authority = constraints.ca,
            ParsedExtension::KeyUsage(usage) if !usage.key_cert_sign() => return false,
            _ => {}
        }
    }
    is_authority
}

type Proof = DigitallySignedStruct;
type Signed = Result<HandshakeSignatureValid, Error>;

fn has_signed(
    signer: &X509Certificate<'_>,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = SubjectPublicKeyInfoDer::from(signer.public_key().raw);
    RawPublicKeyEntity::try_from(&key).is_ok_and(|key| {
        algorithms
            .iter()
            .any(|&algorithm| key.verify_signature(algorithm, message, signature).is_ok())
    })
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(der, issuers, now, KeyUsage::server_auth())?;
        if self.checks_server_name && !is_for_host(der, &host.to_str()) {
            let presented = subject_of(der).map(|subject| format!("the subject {subject:?}"));
            let (expected, presented) = (host.to_owned(), presented.into_iter().collect());
            return Err(CertificateError::NotValidForNameContext { expected, presented }.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        proof: &Proof,
    ) -> Signed {
        self.check_tls12(message, der, proof)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        proof: &Proof,
    ) -> Signed {
        self.check_tls13(message, der, proof)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl ClientCertVerifier for Trust {
    fn client_auth_mandatory(&self) -> bool {
        self.needs_client_certificate
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &self.subjects
    }

    fn verify_client_cert(
        &self,
        der: &CertificateDer<'_>,
        issuers: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(der, issuers, now, KeyUsage::client_auth())
            .map(|()| ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        proof: &Proof,
    ) -> Signed {
        self.check_tls12(message, der, proof)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        proof: &Proof,
    ) -> Signed {
        self.check_tls13(message, der, proof)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
