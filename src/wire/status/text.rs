//! The figures in the shapes that ZooKeeper prints, which monitors parse to the letter.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use super::report::{
    self, ConnectedSession, ConnectionReport, DiskUsage, Load, READ_ONLY, SessionReport, Setup,
    Spread, Summary, Traffic, VERSION, WatchCounts,
};
use crate::model::{SessionId, Zxid};
use crate::wire::opcode;

/// Lines, each with its line end.
#[derive(Default)]
struct Text(String);

impl Text {
    fn line(&mut self, line: impl Display) {
        self.0 += &format!("{line}\n");
    }
}

/// A watch may be set on any string, and none may pass for another line or steer a terminal.
fn printable(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

fn hex(session: SessionId) -> String {
    format!("{:#x}", session.0)
}

/// Anybody may ask, so this tells nothing of the host, the user or the process.
pub fn environment() -> String {
    let zoolet = env!("CARGO_PKG_VERSION");
    format!("Environment:\nzookeeper.version={VERSION}\nzoolet.version={zoolet}\n")
}

pub fn digests(log: &[(Zxid, u64)]) -> String {
    log.iter().map(|(zxid, digest)| format!("{:x}: {}\n", zxid.0, digest.cast_signed())).collect()
}

pub fn summary(mode: &str, summary: &Summary, clients: Option<&[ConnectionReport]>) -> String {
    let Traffic { received, sent, latency } = summary.traffic;
    let mut text = Text::default();
    text.line(format_args!("Zookeeper version: {VERSION}"));
    if mode == READ_ONLY {
        text.line("READ-ONLY mode; serving only read-only clients");
    }
    if let Some(clients) = clients {
        text.line("Clients:");
        text.0 += &connections(clients, false);
    }
    let Spread { least, mean, greatest, .. } = latency;
    text.line(format_args!("Latency min/avg/max: {least}/{mean:.4}/{greatest}"));
    text.line(format_args!("Received: {received}\nSent: {sent}"));
    text.line(format_args!("Connections: {}", summary.connections));
    text.line(format_args!("Outstanding: {}", summary.outstanding));
    text.line(format_args!("Zxid: {}\nMode: {mode}", summary.zxid));
    text.line(format_args!("Node count: {}", summary.node_count));
    if let Some(leadership) = &summary.leadership {
        let Spread { last, least, greatest, .. } = leadership.proposal_size;
        text.line(format_args!("Proposal sizes last/min/max: {last}/{least}/{greatest}"));
    }
    text.0
}

pub fn metrics(mode: &str, summary: &Summary, load: &Load) -> String {
    let mut text = Text::default();
    text.line(format_args!("zk_version\t{VERSION}\nzk_server_state\t{mode}"));
    if let Some(state) = report::peer_state(mode) {
        text.line(format_args!("zk_peer_state\t{state}"));
    }
    text.line(format_args!("zk_avg_latency\t{:.4}", summary.traffic.latency.mean));
    for (name, count) in report::counts(summary, load) {
        text.line(format_args!("zk_{name}\t{count}"));
    }
    text.0
}

pub fn connections(all: &[ConnectionReport], in_full: bool) -> String {
    let mut text = Text::default();
    for ConnectionReport { address, outstanding, traffic, session } in all {
        let Traffic { received, sent, latency } = traffic;
        let details = session.as_ref().filter(|_| in_full).map(|it| session_details(it, latency));
        text.line(format_args!(
            " /{address}[{}](queued={outstanding},recved={received},sent={sent}{})",
            u8::from(session.is_some()),
            details.unwrap_or_default(),
        ));
    }
    text.line("");
    text.0
}

fn session_details(session: &ConnectedSession, latency: &Spread) -> String {
    let ConnectedSession { established, last_xid, last_zxid, last_reply, .. } = session;
    let Spread { last, least, greatest, mean } = latency;
    let (id, timeout) = (hex(session.id), session.timeout.as_millis());
    let operation = session.last_opcode.map_or("SESS", abbreviation);
    format!(
        ",sid={id},lop={operation},est={established},to={timeout},lcxid={last_xid:#x},\
         lzxid={last_zxid},lresp={last_reply},llat={last},minlat={least},avglat={mean:.0},\
         maxlat={greatest}"
    )
}

pub fn abbreviation(operation: i32) -> &'static str {
    use opcode::*;
    match operation {
        CREATE | CREATE2 | CREATE_CONTAINER | CREATE_TTL => "CREA",
        DELETE => "DELE",
        EXISTS => "EXIS",
        GET_DATA => "GETD",
        SET_DATA => "SETD",
        GET_ACL => "GETA",
        SET_ACL => "SETA",
        GET_CHILDREN | GET_CHILDREN2 => "GETC",
        SYNC => "SYNC",
        PING => "PING",
        MULTI => "MULT",
        MULTI_READ => "MLTR",
        RECONFIG => "RECO",
        CHECK_WATCHES => "CHKW",
        REMOVE_WATCHES => "REMW",
        SET_WATCHES => "SETW",
        SET_WATCHES2 => "STW2",
        ADD_WATCH => "ADDW",
        GET_EPHEMERALS => "GETE",
        GET_ALL_CHILDREN_NUMBER => "GETACN",
        WHO_AM_I => "HOMI",
        CLOSE_SESSION => "CLOS",
        _ => "NA",
    }
}

/// No value is ever empty: Solr takes such a line for an error.
pub fn setup(setup: &Setup, usage: DiskUsage) -> String {
    let mut text = Text::default();
    let mut set = |key: &str, value: &dyn Display| text.line(format_args!("{key}={value}"));
    set("clientPort", &setup.client_port.map_or(-1, i32::from));
    set("secureClientPort", &setup.secure_client_port.map_or(-1, i32::from));
    if let Some((data, log)) = &setup.dirs {
        set("dataDir", &printable(&data.to_string_lossy()));
        set("dataDirSize", &usage.data);
        set("dataLogDir", &printable(&log.to_string_lossy()));
        set("dataLogSize", &usage.log);
    }
    set("tickTime", &setup.tick.as_millis());
    set("maxClientCnxns", &setup.max_connections_per_address);
    set("minSessionTimeout", &setup.min_session_timeout.as_millis());
    set("maxSessionTimeout", &setup.max_session_timeout.as_millis());
    set("serverId", &setup.id);
    let (members, version) = (&setup.configuration.members, setup.configuration.version);
    if let Some(own) = members.get(setup.id) {
        set("electionTimeoutMs", &setup.election_timeout.as_millis());
        set("electionPort", &own.election_port.unwrap_or(own.peer.port));
        set("quorumPort", &own.peer.port);
        set("peerType", &u8::from(own.observer));
    }
    if !members.members().is_empty() {
        text.line("membership: ");
        text.0 += &members.config_text(version);
    }
    text.0
}

pub fn disk_usage(DiskUsage { data, log }: DiskUsage) -> String {
    format!("datadir_size: {data}\nlogdir_size: {log}\n")
}

/// Sessions are listed as ZooKeeper's followers list them.
pub fn dump(sessions: &[SessionReport], connections: &[ConnectionReport]) -> String {
    let mut text = Text::default();
    text.line(format_args!("SessionTracker dump:\nGlobal Sessions({}):", sessions.len()));
    for session in sessions {
        text.line(format_args!("{}\t{}ms", hex(session.id), session.timeout.as_millis()));
    }
    let owners = || sessions.iter().filter(|session| !session.ephemerals.is_empty());
    text.line("ephemeral nodes dump:");
    text.line(format_args!("Sessions with Ephemerals ({}):", owners().count()));
    for session in owners() {
        text.line(format_args!("{}:", hex(session.id)));
        session.ephemerals.iter().for_each(|path| text.line(format_args!("\t{}", printable(path))));
    }
    text.line("Connections dump:");
    for ConnectionReport { address, session, .. } in connections {
        let id = hex(session.as_ref().map_or(SessionId::NONE, |session| session.id));
        text.line(format_args!("\tip: /{address} sessionId: {id}"));
    }
    text.0
}

pub fn watch_counts(WatchCounts { clients, paths, watches }: WatchCounts) -> String {
    format!("{clients} connections watching {paths} paths\nTotal watches:{watches}\n")
}

pub fn watches_by_session(watches: Vec<(SessionId, String)>) -> String {
    grouped(watches.into_iter().map(|(session, path)| (hex(session), printable(&path))))
}

pub fn watches_by_path(watches: Vec<(SessionId, String)>) -> String {
    grouped(watches.into_iter().map(|(session, path)| (printable(&path), hex(session))))
}

fn grouped(pairs: impl Iterator<Item = (String, String)>) -> String {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    pairs.for_each(|(heading, item)| _ = groups.entry(heading).or_default().insert(item));
    let mut text = Text::default();
    for (heading, items) in groups {
        text.line(heading);
        items.into_iter().for_each(|item| text.line(format_args!("\t{item}")));
    }
    text.line("");
    text.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::report::Leadership;

    #[test]
    fn figures_are_written_as_zookeeper_writes_them() {
        let spread = Spread { last: 7, least: 1, greatest: 9, mean: 2.25 };
        let figures = Summary {
            zxid: Zxid(0x1_0000_00ab),
            node_count: 5,
            connections: 4,
            outstanding: 3,
            traffic: Traffic { received: 2, sent: 1, latency: spread },
            leadership: Some(Leadership { proposal_size: spread, ..Leadership::default() }),
        };
        let expected = format!(
            "Zookeeper version: {VERSION}\nLatency min/avg/max: 1/2.2500/9\nReceived: 2\nSent: 1\n\
             Connections: 4\nOutstanding: 3\nZxid: 0x1000000ab\nMode: leader\nNode count: 5\n\
             Proposal sizes last/min/max: 7/1/9\n"
        );
        assert_eq!(summary("leader", &figures, None), expected);
        assert_eq!(digests(&[(Zxid(0x180), 7), (Zxid(0x200), u64::MAX)]), "180: 7\n200: -1\n");
    }
}
