//! Opening things, and the operations of a server and of a test cluster.

use std::path::Path;
use std::sync::Arc;

use zoolet::testing::Ensemble;
use zoolet::{Dispatcher, Logger, Result, Server, Session, SessionId, Zxid};

use crate::answers::{Reply, answer};
use crate::arguments::{Arguments, malformed};
use crate::handles;
use crate::operation::Operation;
use crate::request::Request;

/// With the logger that a restarted server is to have too.
pub struct Cluster(Ensemble, Logger);

pub fn on_logger(
    operation: Operation,
    request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let logger = request.target::<Logger>()?;
    logger.scope(|| match operation {
        Operation::OpenServer => answer(Arc::new(Server::start(&given.config()?)?)),
        Operation::Restore => {
            let (source, to) = (given.text()?, given.optional(Arguments::id)?.map(Zxid));
            answer(Server::restore(&given.config()?, source, to)?)
        }
        Operation::Recover => answer(Server::recover(&given.config()?)?),
        Operation::Connect => {
            let client = given.client()?;
            request.run(|| client.connect())
        }
        Operation::OpenCluster => {
            let ensemble = Ensemble::start_with(given.count()?, &given.settings()?)?;
            answer(Cluster(ensemble, logger.clone()))
        }
        Operation::OpenClusterOfOne => {
            let (port, directory) = (given.port()?, given.optional(Arguments::text)?);
            let ensemble =
                Ensemble::start_at(directory.map(Path::new), &[(port, 0)], &given.settings()?)?;
            answer(Cluster(ensemble, logger.clone()))
        }
        _ => Err(malformed()),
    })
}

pub fn on_server(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let server = request.target::<Arc<Server>>()?;
    match operation {
        Operation::OpenSession => {
            let mut span = || given.optional(Arguments::duration);
            let [timeout, patience] =
                [span()?, span()?].map(|given| given.unwrap_or(Session::DEFAULT_TIMEOUT));
            return request.run(|| server.open_session(timeout, patience));
        }
        Operation::Warnings => return answer(server.warnings().to_vec()),
        Operation::Status => return answer(server.status()),
        Operation::ClientAddress => return answer(server.client_address()),
        Operation::SecureClientAddress => return answer(server.secure_client_address()),
        Operation::HttpAddress => return answer(server.http_address()),
        Operation::OnEvent => {
            // Java makes one such call at a time, and gives each session its dispatcher itself.
            server.use_dispatcher(&*handles::get::<Dispatcher>(given.long()?)?);
            return answer(server.on_event(request.listener()?)?);
        }
        Operation::ReconfigureServer => {
            server.reconfigure(&given.joining()?, &given.list(Arguments::id)?)?;
        }
        Operation::ExpireSession => server.expire_session(SessionId(given.id()?))?,
        Operation::CloseServer => server.close(),
        _ => return Err(malformed()),
    }
    answer(())
}

pub fn on_cluster(
    operation: Operation,
    request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let Cluster(ensemble, logger) = &*request.target()?;
    match operation {
        Operation::ClusterHosts => return answer(ensemble.hosts()),
        Operation::ClusterAddress => return answer(ensemble.address(given.id()?)?),
        Operation::ClusterServer => return answer(ensemble.server(given.id()?)?),
        Operation::ClusterLeader => return answer(ensemble.leader()?),
        Operation::ClusterStop => ensemble.stop(given.id()?)?,
        Operation::ClusterRestart => logger.scope(|| ensemble.restart(given.id()?))?,
        Operation::ClusterPartition => ensemble.partition(&given.list(Arguments::id)?)?,
        Operation::ClusterExpire => ensemble.expire_session(SessionId(given.id()?))?,
        Operation::CloseCluster => ensemble.close(),
        _ => return Err(malformed()),
    }
    answer(())
}
