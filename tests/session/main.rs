//! One suite for every kind of session: local, remote to Zoolet, and remote to Apache ZooKeeper.

/// Makes a test of each function for each venue.
macro_rules! at_each {
    ([$($venue:ident),*]: $tests:tt) => { $(at_each!($venue: $tests);)* };
    ($venue:ident: [$($test:ident),* $(,)?]) => {
        mod $venue {
            $(#[test]
            fn $test() {
                super::$test(&crate::venue::Venue::$venue());
            })*
        }
    };
}

mod callbacks;
mod ensembles;
mod feeds;
mod network;
mod operations;
#[path = "../support/proxy.rs"]
mod proxy;
mod recipes;
mod venue;
mod watches;
