//! Asks the engine, at a pace that leaves nine tenths of its time to clients and peers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hyper::StatusCode;
use tokio::sync::{Mutex, oneshot};

use super::site::{Outcome, Refusal};
use crate::runtime::Handle;
use crate::runtime::vitals::Monitored;

/// After an inquiry, the engine is left alone for this many times as long as it took.
const REST_FACTOR: u32 = 9;
/// An inquiry that took longer than any should was held up by something else.
const LONGEST_REST: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);

/// A queue of inquiries, of which one at a time is with the engine.
pub(super) struct Lane {
    engine: Arc<Handle>,
    turn: Arc<Mutex<()>>,
}

impl Lane {
    pub fn new(engine: Arc<Handle>) -> Self {
        Self { engine, turn: Arc::default() }
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        inquiry: impl FnOnce(&mut dyn Monitored, &Handle) -> T + Send + 'static,
    ) -> Outcome<T> {
        let asking = async {
            let turn = self.turn.clone().lock_owned().await;
            let ((answer, answered), (done, took)) = (oneshot::channel(), oneshot::channel());
            let engine = self.engine.clone();
            self.engine.inquire(move |source| {
                let began = Instant::now();
                let value = inquiry(source, &engine);
                let _ = done.send(began.elapsed());
                let _ = answer.send(value);
            });
            // In a task of its own, so that a client that hangs up does not cut the rest short.
            tokio::spawn(async move {
                let rest = took.await.unwrap_or_default() * REST_FACTOR;
                tokio::time::sleep(rest.min(LONGEST_REST)).await;
                drop(turn);
            });
            answered.await
        };
        let unavailable = |why| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why);
        let answer = tokio::time::timeout(PATIENCE, asking).await;
        let answer = answer.map_err(|_| unavailable("the server is too busy to answer"))?;
        answer.map_err(|_| unavailable("the server has stopped"))
    }
}
