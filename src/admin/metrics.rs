//! The figures in Prometheus's text format. No label ever holds a user's text.

use std::fmt::{Display, Write};

use super::site::{Port, Reading};
use crate::runtime::Role;
use crate::runtime::timings::{BOUNDS, Histogram};
use crate::runtime::vitals::MemberReport;
use crate::wire::report;

const ROLES: [Role; 7] = {
    use Role::*;
    [Looking, Standalone, Leader, Follower, Observer, Repairing, Stopped]
};

#[derive(Default)]
struct Page(String);

impl Page {
    fn family(&mut self, name: &str, kind: &str, help: &str) {
        let _ = writeln!(self.0, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    fn sample(&mut self, name: &str, labels: &str, value: &dyn Display) {
        let _ = match labels.trim_end_matches(',') {
            "" => writeln!(self.0, "{name} {value}"),
            labels => writeln!(self.0, "{name}{{{labels}}} {value}"),
        };
    }

    /// The name says whether it is a counter.
    fn number(&mut self, name: &str, value: &dyn Display, help: &str) {
        self.family(name, if name.ends_with("_total") { "counter" } else { "gauge" }, help);
        self.sample(name, "", value);
    }

    fn gauges(&mut self, name: &str, label: &str, all: &[(String, u64)], help: &str) {
        self.family(name, "gauge", help);
        all.iter()
            .for_each(|(which, value)| self.sample(name, &format!("{label}=\"{which}\""), value));
    }

    /// `labels` is empty, or ends with a comma.
    fn histogram(&mut self, name: &str, labels: &str, histogram: &Histogram) {
        let seconds = |micros| micros as f64 / 1e6;
        let bounds = BOUNDS.into_iter().map(|it| seconds(it).to_string()).chain(["+Inf".into()]);
        let mut total = 0;
        for (bound, count) in bounds.zip(histogram.counts) {
            total += count;
            self.sample(&format!("{name}_bucket"), &format!("{labels}le=\"{bound}\""), &total);
        }
        self.sample(&format!("{name}_sum"), labels, &seconds(histogram.total_micros));
        self.sample(&format!("{name}_count"), labels, &total);
    }
}

pub(super) fn text(reading: &Reading, port: Port) -> String {
    let mut page = Page::default();
    numbers(&mut page, reading);
    labelled(&mut page, reading);
    if port == Port::Metrics {
        // Dashboards made for ZooKeeper ask for these names.
        let (summary, help) = (&reading.vitals.summary, "As in ZooKeeper's mntr.");
        page.number("avg_latency", &summary.traffic.latency.mean, help);
        for (name, count) in report::counts(summary, &reading.vitals.load) {
            page.number(name, &count, help);
        }
    }
    page.0
}

#[rustfmt::skip]
fn numbers(page: &mut Page, Reading { vitals, files, annals }: &Reading) {
    let (status, summary, load, tally) = (&vitals.status, &vitals.summary, &vitals.load, &vitals.tally);
    for (name, value, help) in [
        ("serving", status.role.is_serving().into(), "Whether it is in step with a leader and answers clients."),
        ("voting", status.votes.into(), "Whether quorums count on it."),
        ("voters", vitals.members.iter().filter(|it| !it.member.observer).count().max(1) as u64, "The ensemble's voting members."),
        ("epoch", status.zxid.epoch().0.into(), "The epoch of the last transaction applied."),
        ("zxid_in_epoch", status.zxid.counter().into(), "The counter of the last transaction applied."),
        ("elections_total", annals.elections, "How often it has begun to serve under a leader."),
        ("failures_total", annals.failures, "How often it has stopped, as for a full disk."),
        ("peer_violations_total", vitals.violations, "Messages from peers that the protocol rules out."),
        ("transactions_total", tally.transactions, "Transactions applied."),
        ("outstanding_requests", summary.outstanding, "Requests that await an answer."),
        ("connections", summary.connections, "Connections to the client ports."),
        ("sessions", load.sessions, "Sessions in the whole ensemble."),
        ("watches", load.watches, "Watches held on this server."),
        ("znodes", summary.node_count - 1, "Znodes, the root included."),
        ("ephemerals", load.ephemerals, "Ephemeral znodes."),
        ("data_bytes", load.data_bytes, "The size of all paths and data."),
        ("disk_stalled", vitals.is_disk_stalled.into(), "Whether its disk has stopped completing writes."),
        ("snapshots_total", tally.snapshots, "Snapshots written."),
        ("snapshot_failures_total", tally.failed_snapshots, "Snapshots that could not be written."),
        ("digest_checks_total", tally.digest_checks, "Transactions whose digest was compared with the leader's."),
        ("scrubs_total", tally.scrubs, "Passes over the whole tree that found its digest right."),
        ("divergences_total", status.divergences, "How often it has found its digest wrong."),
        ("repairs_total", status.repairs, "How often it has served again after that."),
    ] {
        page.number(&format!("zoolet_{name}"), &value, help);
    }
    page.number("zoolet_uptime_seconds", &load.uptime.as_secs_f64(), "The time since its state was loaded.");
    page.number("zoolet_not_serving_seconds_total", &annals.time_not_serving().as_secs_f64(), "The time spent starting, electing, repairing or stopped.");
    for (name, value, help) in [
        ("process_resident_memory_bytes", files.resident_bytes, "The process's resident memory."),
        ("process_open_fds", files.open, "The process's open files and sockets."),
        ("process_max_fds", load.max_open_files, "The limit on those."),
    ] {
        value.inspect(|value| page.number(name, value, help));
    }
}

fn labelled(page: &mut Page, Reading { vitals, files, .. }: &Reading) {
    let status = &vitals.status;
    let (version, digests) = (env!("CARGO_PKG_VERSION"), status.digest_settings.mode.name());
    let labels = format!("version=\"{version}\",id=\"{}\",digest_mode=\"{digests}\"", status.id);
    page.family("zoolet_info", "gauge", "Always 1.");
    page.sample("zoolet_info", &labels, &1);

    let roles = ROLES.map(|role| (role.name().into(), (role == status.role).into()));
    page.gauges("zoolet_role", "role", &roles, "1 for its present role.");

    let mut members = |name, value: fn(Option<&MemberReport>) -> Option<u64>, help| {
        let known = vitals
            .members
            .iter()
            .filter_map(|view| Some((view.member.id.to_string(), value(view.report.as_ref())?)));
        page.gauges(name, "member", &known.collect::<Vec<_>>(), help);
    };
    members(
        "zoolet_member_up",
        |report| Some(report.is_some_and(|it| it.role.is_serving()).into()),
        "Whether a member is linked to this server and in step with a leader.",
    );
    members(
        "zoolet_member_voting",
        |report| Some(report.is_some_and(|it| it.votes).into()),
        "Whether it is also counted in quorums.",
    );
    members(
        "zoolet_member_lag_transactions",
        |report| report?.lag,
        "On the leader: committed transactions that a member has yet to acknowledge.",
    );

    let sizes =
        files.usage.iter().flat_map(|it| [("data".into(), it.data), ("log".into(), it.log)]);
    let help = "The size of the files in dataDir and in dataLogDir, which may be the same.";
    page.gauges("zoolet_directory_bytes", "directory", &sizes.collect::<Vec<_>>(), help);

    let name = "zoolet_request_duration_seconds";
    page.family(name, "histogram", "From reading a request to writing its answer.");
    for (kind, histogram) in ["read", "write", "local"].into_iter().zip(&vitals.latency) {
        page.histogram(name, &format!("kind=\"{kind}\","), histogram);
    }
    let name = "zoolet_fsync_duration_seconds";
    page.family(name, "histogram", "Writing and syncing one group of journal records.");
    page.histogram(name, "", &vitals.syncs);
}
