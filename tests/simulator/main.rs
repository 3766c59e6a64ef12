//! Real replicas and journals on a fake network, disk and clock. See `docs/testing.md`.

#[path = "../support/fake_disk.rs"]
mod fake_disk;
mod oracle;
mod scripts;
mod seeds;
mod world;
