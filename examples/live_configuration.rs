//! Settings that every part of a program sees change at once.
//!
//!     cargo run --example live_configuration -- DIRECTORY [NAME=VALUE]...

use std::collections::BTreeMap;

use zoolet::{EventKind, Feed, Server};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let server = Server::open(arguments.next().ok_or("usage: DIRECTORY [NAME=VALUE]...")?)?;
    let zk = server.session()?;
    zk.ensure_path("/settings").wait()?;

    // The feed gives what there is, and then every change. A reset starts it afresh.
    let mut settings = BTreeMap::new();
    let callback = move |event: zoolet::Event| {
        match (event.kind, event.path.strip_prefix("/settings/")) {
            (EventKind::Reset, _) => settings.clear(),
            (EventKind::Deleted, Some(name)) => drop(settings.remove(name)),
            (_, Some(name)) => {
                settings.insert(name.to_owned(), String::from_utf8_lossy(&event.data).into_owned());
            }
            (_, None) => {}
        }
        if event.is_checkpoint {
            println!("{settings:?}");
        }
    };
    zk.watch(Feed::tree("/settings").with_state(), callback).wait()?;

    // In one transaction, so that nobody sees half of it.
    let mut change = zk.transaction();
    for argument in arguments {
        let (name, value) = argument.split_once('=').ok_or("expected NAME=VALUE")?;
        let path = format!("/settings/{name}");
        change = match zk.exists(&path).wait()? {
            Some(stat) => change.set_if(&path, value, stat.version),
            None => change.create(&path, value),
        };
    }
    change.commit().wait()?;
    Ok(())
}
