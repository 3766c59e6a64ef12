//! Dispatchers, loggers and listeners, and the few operations that have no target.

use zoolet::{Acl, Dispatcher, ErrorCode, Listener, LogLevel, Logger, Perms, Result, Watch};

use crate::answers::{Reply, answer};
use crate::arguments::{Arguments, malformed};
use crate::operation::Operation;
use crate::request::Request;
use crate::wakeups;

pub fn on_nothing(
    operation: Operation,
    _: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    match operation {
        Operation::NewDispatcher => answer(Dispatcher::manual()),
        Operation::AwaitWakeups => answer(wakeups::take(given.duration()?)),
        Operation::DigestAcl => {
            answer(Acl::digest(Perms(given.int()?), given.text()?, given.text()?))
        }
        Operation::ErrorCodes => {
            let named = |code: &ErrorCode| (code.number(), format!("{code:?}"));
            answer(ErrorCode::ALL.iter().map(named).collect::<Vec<_>>())
        }
        _ => Err(malformed()),
    }
}

pub fn on_dispatcher(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let dispatcher = request.target::<Dispatcher>()?;
    match operation {
        Operation::AwaitCallbacks => return answer(dispatcher.wait()),
        Operation::RunCallbacks => return answer(dispatcher.run_pending()),
        Operation::CloseDispatcher => dispatcher.close(),
        Operation::NewLogger => {
            use LogLevel::*;
            let least = given.int()?;
            let least = [Debug, Info, Warning].into_iter().find(|&level| level as i32 == least);
            return answer(Logger::new(&dispatcher, least.unwrap_or(Error), request.listener()?)?);
        }
        _ => return Err(malformed()),
    }
    answer(())
}

pub fn on_listener(
    operation: Operation,
    request: Request<'_>,
    _: &mut Arguments<'_>,
) -> Result<Reply> {
    match operation {
        Operation::CancelLogger => request.target::<Logger>()?.cancel(),
        Operation::CancelListener => request.target::<Listener>()?.cancel(),
        Operation::CancelWatch => request.target::<Watch>()?.cancel(),
        _ => return Err(malformed()),
    }
    answer(())
}
