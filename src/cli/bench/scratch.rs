//! The znode that a run works under. It has children, but no grandchildren.

use zoolet::model::{ANY_VERSION, Query, Read, Reply, Request, Write};
use zoolet::{Acl, CreateMode, Error, ErrorCode, Perms};

use super::client::Client;
use super::options::{Options, Workload};
use crate::Outcome;

pub struct Scratch(String);

impl Scratch {
    pub fn create(options: &Options) -> Outcome<Self> {
        let parent = options.under.trim_end_matches('/');
        let path = format!("{parent}/zoolet-bench-{:08x}", fastrand::u32(..));
        let mut client = Client::connect_any(options)?;
        let created = client.call(create(path.clone(), Vec::new(), CreateMode::Persistent));
        // If this fails, the session expires instead; the znode must be removed either way.
        let _ = client.close();
        created.map_err(|error| format!("cannot create {path}: {error}"))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &str {
        &self.0
    }

    pub fn name(index: usize) -> String {
        format!("{index:06}")
    }

    pub fn key(&self, index: usize) -> String {
        format!("{}/{}", self.0, Self::name(index))
    }

    /// Creates the keys that the workload expects.
    pub fn fill(&self, options: &Options) -> Outcome {
        let keys = match options.workload {
            Workload::Ephemeral => 0,
            Workload::Watch => 1,
            _ => options.keys,
        };
        let requests = (0..keys)
            .map(|key| create(self.key(key), random_value(options.size), CreateMode::Persistent));
        let mut client = Client::connect_any(options)?;
        client.call_all(requests, |result| match result {
            Ok(_) => Ok(()),
            Err(code) => Err(format!("cannot create a znode under {}: {code}", self.0).into()),
        })?;
        client.close()
    }

    pub fn remove(self, options: &Options) -> Outcome {
        let removed = Client::connect_any(options).and_then(|client| self.remove_with(client));
        Ok(removed.map_err(|error| format!("{} is left behind: {error}", self.0))?)
    }

    fn remove_with(&self, mut client: Client) -> Outcome {
        client.sync(&self.0)?;
        let mut paths = Vec::new();
        let list = Read { path: self.path().into(), query: Query::Children { watch: false } };
        client.call_all([Request::Read(list)], |result| {
            if let Reply::Children(names, _) = result.map_err(Error::from)? {
                for name in names.iter() {
                    paths.push(format!("{}/{}", self.0, str::from_utf8(name)?));
                }
            }
            Ok(())
        })?;
        paths.push(self.0.clone());
        client.call_all(paths.into_iter().map(delete), |result| match result {
            // An ephemeral may have gone with its session in the meantime.
            Ok(_) | Err(ErrorCode::NoNode) => Ok(()),
            Err(code) => Err(Error::from(code).into()),
        })?;
        client.close()
    }
}

/// Bytes that no server can compress.
pub fn random_value(size: usize) -> Vec<u8> {
    let mut value = vec![0; size];
    fastrand::fill(&mut value);
    value
}

pub fn create(path: String, data: Vec<u8>, mode: CreateMode) -> Request<'static> {
    let acl = [Acl::anyone(Perms::ALL)].into();
    Request::Write(Write::Create { path: path.into(), data: Some(data.into()), acl, mode })
}

pub fn delete(path: String) -> Request<'static> {
    Request::Write(Write::Delete { path: path.into(), version: ANY_VERSION })
}
