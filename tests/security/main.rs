//! TLS, SASL, and what those without rights cannot get. They need `openssl`, and a JDK.

#[cfg(feature = "cli")]
mod bench;
mod harness;
mod java;
mod peers;
mod pki;
mod rights;
mod sasl;
mod secrets;
mod stores;
mod tls;
