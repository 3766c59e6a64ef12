//! `zoolet members`: the ensemble's membership, as `/zookeeper/config` has it.

use serde_json::json;
use zoolet::ErrorCode::{NoAuth, ReconfigDisabled};
use zoolet::tree::CONFIG_PATH;
use zoolet::{Address, Member, ServerId};

use super::context::Context;
use super::failure::{Done, Failure, note, with_hint};

#[derive(clap::Args)]
#[command(after_help = "\
A change needs reconfigEnabled=true on the servers, and the super user or WRITE on /zookeeper/config.
It happens in one step. Start a new server first, on an empty directory and with join=true.

Examples:
  zoolet members
  zoolet members --add '4=d.example.com:2888:3888;2181' --remove 1
  zoolet members --add '5=e.example.com:2888:3888:observer;2181'")]
pub struct Options {
    /// Add a member or replace it, with what its server.N line would hold
    #[arg(long, value_name = "ID=ADDRESSES", value_parser = joining)]
    add: Vec<(u64, String)>,
    /// Remove a member
    #[arg(long, value_name = "ID")]
    remove: Vec<u64>,
}

fn joining(text: &str) -> Result<(u64, String), String> {
    let (id, spec) = text.split_once('=').ok_or("expected ID=ADDRESSES")?;
    let id = id.strip_prefix("server.").unwrap_or(id).parse().map_err(|_| "an id is a number")?;
    Member::parse(ServerId(id), spec).map(|_| (id, spec.into()))
}

/// Reads the contents of `/zookeeper/config`.
pub fn parse(config: &[u8]) -> Done<Vec<Member>> {
    let member = |line: &str| {
        let (id, spec) = joining(line)?;
        Member::parse(ServerId(id), &spec)
    };
    let text = String::from_utf8_lossy(config);
    let members = text.lines().filter(|line| line.starts_with("server.")).map(member);
    let mut members = members
        .collect::<Result<Vec<_>, _>>()
        .map_err(|why| Failure::Other(format!("cannot read {CONFIG_PATH}: {why}")))?;
    members.sort_by_key(|member| member.id);
    Ok(members)
}

/// Where a client reaches it: one that listens everywhere does so on its peers' host too.
pub fn client_address(member: &Member) -> Option<Address> {
    let client = member.client.clone()?;
    let host = if client.is_wildcard() { member.peer.host.clone() } else { client.host };
    Some(Address { host, port: client.port })
}

impl Options {
    pub fn run(&self, cx: &Context) -> Done {
        let joining: Vec<_> = self.add.iter().map(|(id, spec)| (*id, spec.as_str())).collect();
        let (config, _) = cx.at_real_root(|zk| {
            if joining.is_empty() && self.remove.is_empty() {
                return cx.wait(zk.get(CONFIG_PATH));
            }
            cx.wait(zk.reconfigure(&joining, &self.remove, None)).map_err(explain)
        })?;
        let members = parse(&config)?;
        let role = |member: &Member| if member.observer { "observer" } else { "voter" };
        let client = |member: &Member| client_address(member).map(|address| address.to_string());
        if cx.is_json.get() {
            return members.iter().try_for_each(|it| {
                let peer = it.peer.to_string();
                cx.json(
                    &json!({"id": it.id.0, "kind": role(it), "peer": peer, "client": client(it)}),
                )
            });
        }
        if members.is_empty() {
            note("This is a lone server, which has no members.");
            return Ok(());
        }
        let mut rows = vec![["ID", "KIND", "PEERS", "CLIENTS"].map(String::from).to_vec()];
        rows.extend(members.iter().map(|it| {
            vec![
                it.id.to_string(),
                role(it).into(),
                it.peer.to_string(),
                client(it).unwrap_or("-".into()),
            ]
        }));
        cx.table(&rows)
    }
}

fn explain(failure: Failure) -> Failure {
    match &failure {
        Failure::Refused(error) if error.code() == ReconfigDisabled => {
            with_hint(error, "set reconfigEnabled=true on the servers")
        }
        Failure::Refused(error) if error.code() == NoAuth => {
            with_hint(error, "it takes the super user, or WRITE on /zookeeper/config")
        }
        _ => failure,
    }
}
