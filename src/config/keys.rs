//! Every `zoo.cfg` key, and what is done with it.

use super::value::{self, INT_MAX, Parsed, flag, millis, number, path};
use super::{Given, bad, bad_value, http, security, shown};
use crate::model::{Address, DigestHash, DigestMode, Member, Result};

type Setter = fn(&mut Given, &str) -> Parsed<()>;

/// What is done with a key.
pub(super) enum Rule {
    Set(Setter),
    /// ZooKeeper takes values that Zoolet cannot, so the nearest is used. It returns a warning.
    SetNearest(fn(&mut Given, &str) -> Parsed<Option<String>>),
    /// The value is never shown, nor trimmed.
    SetSecret(Setter),
    /// As `SetSecret`, for a family of keys. It is told which, and returns a warning.
    SetNamed(fn(&mut Given, &str, &str) -> Parsed<Option<String>>),
    Member,
    /// It tunes the JVM implementation, or something else that Zoolet has no need of.
    Ignore,
    /// It cannot be honoured, and doing without lets nobody in.
    Warn(When, &'static str),
    /// It cannot be honoured, and doing without would be unsafe.
    Refuse(When, &'static str),
}

/// The values of a key that ask for something.
pub(super) enum When {
    Always,
    Flag(bool),
    OtherThan(&'static str),
}

impl When {
    fn holds(&self, text: &str) -> Parsed<bool> {
        Ok(match self {
            Self::Always => true,
            Self::Flag(asks) => flag(text)? == *asks,
            Self::OtherThan(usual) => !text.eq_ignore_ascii_case(usual),
        })
    }
}

/// A setter that stores the parsed value in one field of `Given`.
macro_rules! store {
    ($($field:ident).+, $parse:expr) => {
        |given, text| $parse(text).map(|value| given.$($field).+ = Option::from(value))
    };
}
pub(super) use store;

const MAX_REQUEST_BYTES: usize = 16 << 20;

const MAJORITY: &str = "only quorums by simple majority are supported";

/// Blank-separated names and their rule. A final `*` matches any ending; the first match counts.
#[rustfmt::skip]
const KEYS: &[(&str, Rule)] = {
    use Rule::{Ignore, Member, Refuse, Set, SetNearest, SetSecret, Warn};
    use When::{Always, Flag, OtherThan};
    &[
        ("dataDir", Set(store!(data_dir, path))),
        ("dataLogDir", Set(store!(log_dir, path))),
        ("snapSizeLimitInKb", Set(store!(snapshot_after_bytes, value::snapshot_size))),
        ("autopurge.snapRetainCount", Set(store!(retain_snapshots, value::retain_count))),

        ("digest.mode", Set(store!(digest_mode, str::parse::<DigestMode>))),
        ("digest.hash", Set(store!(digest_hash, str::parse::<DigestHash>))),
        ("digest.scrubIntervalMs", Set(store!(scrub_interval, |text| millis(text, 1..=INT_MAX)))),

        ("myid", Set(store!(id, value::server_id))),
        ("server.*", Member),
        ("dynamicConfigFile", Set(store!(members_file, path))),
        ("peerType", Set(store!(observer, value::is_observer))),
        ("standaloneEnabled", Set(store!(standalone, flag))),
        ("reconfigEnabled", Set(store!(reconfig_enabled, flag))),
        ("quorumListenOnAllIPs", Set(store!(peers_on_all_interfaces, flag))),
        ("join", Set(store!(join, flag))),
        ("peerSecret", SetSecret(store!(secret, |text: &str| value::secret(text.as_bytes())))),
        ("peerSecretFile", Set(store!(secret_file, path))),
        ("electionTimeoutMs", Set(store!(election_timeout, |text| millis(text, 10..=3_600_000)))),

        ("clientPort", Set(store!(client_port, |text| number::<u16>(text, 0..=65_535)))),
        ("clientPortAddress", Set(store!(client_host, Address::parse_host))),
        ("tickTime", Set(store!(tick, |text| millis(text, 1..=INT_MAX / 20)))),
        ("minSessionTimeout", Set(store!(min_session_timeout, value::least_session_timeout))),
        ("maxSessionTimeout", Set(store!(max_session_timeout, value::session_timeout))),
        ("jute.maxbuffer", SetNearest(set_max_request)),
        ("maxClientCnxns", Set(store!(max_connections_per_address, value::connection_limit))),
        ("maxCnxns", Set(store!(max_connections, value::connection_limit))),
        ("maxWatchesPerClient", Set(store!(max_watches_per_client, |text| number::<usize>(text, 1..=INT_MAX)))),
        ("changeHistoryBytes", Set(store!(history_bytes, |text| number::<usize>(text, 0..=INT_MAX)))),
        ("4lw.commands.whitelist", Set(store!(word_whitelist, value::words))),
        ("znode.container.checkIntervalMs", Set(store!(reap_interval, |text| millis(text, 1..=INT_MAX)))),
        ("readonlymode.enabled", Set(store!(read_only_mode, flag))),
        ("enforceQuota", Set(store!(enforce_quota, flag))),
        ("DigestAuthenticationProvider.superDigest", SetSecret(store!(super_digest, value::digest_identity))),

        ("group.* weight.* oraclePath", Refuse(Always, MAJORITY)),

        ("forceSync", Warn(Flag(false), "Zoolet always syncs before it acknowledges a write")),
        ("digest.enabled", Warn(Flag(false), "digests stay on; digest.mode=off turns them off")),
        ("leaderServes", Warn(Flag(false), "the leader serves clients too")),
        ("znode.container.maxNeverUsedIntervalMs",
            Warn(OtherThan("0"), "a container that never had a child is not removed")),
        ("audit.enable", Warn(Flag(true), "the audit log is not supported")),

        // The server-to-server protocol.
        ("initLimit syncLimit connectToLearnerMasterLimit electionAlg electionPortBindRetry \
          cnxTimeout quorumCnxnTimeoutMs quorum.cnxn.threads.size tcpKeepAlive syncEnabled \
          observerMasterPort multiAddress.* fastleader.* leader.* learner.* follower.* observer.* \
          maxTimeToWaitForEpoch forceSnapshotSync commitLogCount snapshotSizeFactor observerMaster.* \
          maxConcurrentSnapSyncs maxConcurrentDiffSyncs leaderConnectDelayDuringRetryMs \
          forward_learner_requests_to_commit_processor_disabled", Ignore),
        // Storage.
        ("snapCount preAllocSize txnLogSizeLimitInKb fsync.warningthresholdms snapshot.* \
          autopurge.purgeInterval flushDelay maxWriteQueuePollTime maxBatchSize datadir.autocreate \
          db.autocreate closeSessionTxn.enabled serializeLastProcessedZxid.enabled", Ignore),
        // Serving clients.
        ("serverCnxnFactory nio.* netty.* commitProcessor.* clientPortListenBacklog \
          clientTcpKeepAlive globalOutstandingLimit request_* connection_throttle_* \
          throttled_op_wait_time largeRequestMaxBytes largeRequestThreshold maxResponseCacheSize \
          maxGetChildrenResponseCacheSize intBufferStartingSizeBytes jute.maxbuffer.extrasize \
          localSessionsEnabled localSessionsUpgradingEnabled extendedTypesEnabled \
          emulate353TTLNodes znode.container.* watchManagerName watcherCleaner* \
          watcherCleanThreshold watcherCleanIntervalInSeconds maxInProcessingDeadWatchers \
          watcherCleanThreadsNum bitHashCacheSize requestThrottle* requestStale* \
          throttledOpWaitTime connectionMaxTokens connectionTokenFill* connectionFreezeTime \
          connectionDrop* connectionDecreaseRatio advancedFlowControlEnabled \
          outstandingHandshake.limit enableEagerACLCheck", Ignore),
        // This matters only beside a switch that is warned of above.
        ("audit.impl.class", Ignore),
        // The JVM's logging and monitoring.
        ("log.* root.logger console.threshold tracelog.* traceFile jmx.* jvm.pause.* pathStats.* \
          messageTracker.* log4j.* log4j2.* logback.* com.sun.management.* java.net.* \
          java.awt.headless java.io.tmpdir file.encoding", Ignore),
        // Clients' settings, and those of the programs that start ZooKeeper from a shared file.
        ("clientCnxnSocket client.secure request.timeout disableAutoWatchReset connect \
          connection.timeout.ms session.timeout.ms", Ignore),
    ]
};

/// Files often give far more than is needed, to get past a limit that some client met.
fn set_max_request(given: &mut Given, text: &str) -> Parsed<Option<String>> {
    let asked: usize = number(text, 1024..=INT_MAX)?;
    given.max_request_bytes = Some(asked.min(MAX_REQUEST_BYTES));
    let warning = || format!("requests stay limited to {MAX_REQUEST_BYTES} bytes, Zoolet's most");
    Ok((asked > MAX_REQUEST_BYTES).then(warning))
}

/// A key without the prefix that it has as a JVM property.
pub(super) fn bare(key: &str) -> &str {
    key.strip_prefix("zookeeper.").unwrap_or(key)
}

fn names() -> impl Iterator<Item = (&'static str, &'static Rule)> {
    security::KEYS
        .iter()
        .chain(http::KEYS)
        .chain(KEYS)
        .flat_map(|(names, rule)| names.split(' ').map(move |name| (name, rule)))
}

fn rule_for(key: &str) -> Option<&'static Rule> {
    let fits =
        |name: &str| name.strip_suffix('*').map_or(name == key, |stem| key.starts_with(stem));
    names().find(|(name, _)| fits(name)).map(|(_, rule)| rule)
}

pub(super) fn is_known(key: &str) -> bool {
    rule_for(key).is_some()
}

/// Whether Zoolet uses the key's value, and may show it.
pub(super) fn is_plain_setting(key: &str) -> bool {
    matches!(rule_for(key), Some(Rule::Set(_) | Rule::SetNearest(_) | Rule::Member))
}

/// Whether Zoolet uses the key's value.
pub(super) fn is_setting(key: &str) -> bool {
    is_plain_setting(key) || matches!(rule_for(key), Some(Rule::SetSecret(_) | Rule::SetNamed(_)))
}

/// Gives a bare key its value, and returns a warning if one is due.
pub(super) fn apply(given: &mut Given, key: &str, value: &str) -> Result<Option<String>> {
    let Some(rule) = rule_for(key) else {
        // The value is not shown: the key may be a misspelt secret's.
        return Ok(Some(format!("unknown and ignored; the nearest known key is {}", nearest(key))));
    };
    let text = value.trim();
    let refuse = |why: String| bad_value(key, text, &why);
    match rule {
        Rule::Set(set) => set(given, text).map_err(refuse)?,
        Rule::SetSecret(set) => set(given, value).map_err(|why| bad(format!("{key}: {why}")))?,
        Rule::SetNamed(set) => {
            return set(given, key, value).map_err(|why| bad(format!("{}: {why}", shown(key))));
        }
        Rule::SetNearest(set) => return set(given, text).map_err(refuse),
        Rule::Member => return add_member(given, key, text).map_err(refuse),
        Rule::Warn(when, why) if when.holds(text).map_err(refuse)? => {
            return Ok(Some(why.to_string()));
        }
        Rule::Refuse(when, why) if when.holds(text).map_err(refuse)? => {
            return Err(refuse(why.to_string()));
        }
        Rule::Ignore | Rule::Warn(..) | Rule::Refuse(..) => {}
    }
    Ok(None)
}

fn add_member(given: &mut Given, key: &str, text: &str) -> Parsed<Option<String>> {
    let id = key.strip_prefix("server.").unwrap_or(key);
    let id = value::server_id(id).map_err(|why| format!("for the N of server.N, {why}"))?;
    // In `a:1:2|b:1:2:observer;2181`, any address may carry the role, and the client part is shared.
    let (addresses, client) = text.split_once(';').unwrap_or((text, ""));
    let parse = |address| Member::parse(id, &format!("{address};{client}"));
    let all: Vec<_> = addresses.split('|').map(parse).collect::<Parsed<_>>()?;
    let observer = all.iter().any(|member| member.observer);
    given.members.insert(id, Member { observer, ..all[0].clone() });
    Ok((all.len() > 1).then(|| "of a server's several addresses, only the first is used".into()))
}

fn nearest(key: &str) -> &'static str {
    let key = shown(key).to_lowercase();
    let likeness = |name: &str| strsim::jaro_winkler(&key, &name.to_lowercase());
    let scored = names().map(|(name, _)| (likeness(name), name));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or("", |(_, name)| name)
}
