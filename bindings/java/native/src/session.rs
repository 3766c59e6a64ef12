//! The operations of a session and of a subscription.

use zoolet::{Dispatcher, ErrorCode, Result, Session, Subscription, WatchMode, Zxid};

use crate::answers::{Reply, answer, reply};
use crate::arguments::{Arguments, malformed};
use crate::handles;
use crate::operation::Operation;
use crate::request::Request;

/// The session, with the dispatcher that the next argument names.
fn listening(zk: &Session, given: &mut Arguments<'_>) -> Result<Session> {
    Ok(zk.with_dispatcher(&*handles::get::<Dispatcher>(given.long()?)?))
}

pub fn manage(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let zk = request.target::<Session>()?;
    match operation {
        Operation::State => answer(zk.state()),
        Operation::Timeout => answer(zk.timeout().as_millis() as u64),
        Operation::IsConnected => answer(zk.is_connected()),
        Operation::Connected => request.run(|| zk.connected()),
        Operation::OnState => answer(listening(&zk, given)?.on_state(request.listener()?)?),
        Operation::WithDefaultAcl => answer(handles::insert(zk.with_default_acl(&given.acl()?))),
        Operation::DefaultAcl => answer(zk.default_acl().to_vec()),
        Operation::AddAuth => {
            let (scheme, secret) = (given.text()?, given.bytes()?);
            request.run(|| zk.add_auth(scheme, secret))
        }
        Operation::CloseSession => {
            zk.close();
            answer(())
        }
        Operation::BeginClosing => request.run(|| zk.close_async()),
        _ => Err(malformed()),
    }
}

pub fn read(
    operation: Operation,
    request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let zk = request.target::<Session>()?;
    match operation {
        Operation::WhoAmI => return request.run(|| zk.who_am_i()),
        Operation::Sync => return request.run(|| zk.sync()),
        Operation::MultiRead => {
            let ops = given.list(Arguments::read_op)?;
            return request.run(|| zk.multi_read(ops));
        }
        _ => {}
    }
    let path = given.text()?;
    match operation {
        Operation::Backup => request.run(|| zk.backup(path)),
        Operation::Get => request.run(|| zk.get_shared(path)),
        Operation::Exists => request.run(|| zk.exists(path)),
        Operation::Children => request.run(|| zk.children(path)),
        Operation::ChildrenAndStat => request.run(|| zk.children_and_stat(path)),
        Operation::GetAcl => request.run(|| zk.get_acl(path)),
        Operation::CountDescendants => request.run(|| zk.count_descendants(path)),
        Operation::Ephemerals => request.run(|| zk.ephemerals(path)),
        Operation::Walk => request.run(|| zk.walk(path)),
        _ => Err(malformed()),
    }
}

pub fn write(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let zk = request.target::<Session>()?;
    match operation {
        Operation::Multi => {
            let ops = given.list(Arguments::op)?;
            return request.run(|| zk.multi(ops));
        }
        Operation::Reconfigure => {
            let (joining, leaving) = (given.joining()?, given.list(Arguments::id)?);
            let from_version = given.optional(Arguments::id)?.map(Zxid);
            return request.run(|| zk.reconfigure(&joining, &leaving, from_version));
        }
        _ => {}
    }
    let (path, data) = (given.text()?, request.data());
    match operation {
        Operation::Create => {
            let mode = given.create_mode()?;
            request.run(|| zk.create_as(path, data, mode))
        }
        Operation::CreateWith => {
            let (mode, acl) = (given.create_mode()?, given.acl()?);
            request.run(|| zk.create_with(path, data, mode, &acl))
        }
        Operation::CreateAll => {
            let (mode, acl) = (given.create_mode()?, given.optional(Arguments::acl)?);
            let acl = acl.as_deref().unwrap_or(zk.default_acl());
            request.run(|| zk.create_all(path, data, mode, acl))
        }
        Operation::EnsurePath => request.run(|| zk.ensure_path(path)),
        Operation::Set => {
            let version = given.int()?;
            request.run(|| zk.set_if(path, data, version))
        }
        Operation::Update => {
            // Java keeps what its function threw, to throw in place of this error.
            let function = request.receiver()?;
            let change = move |old: &[u8]| {
                function.send(&reply(Ok(old.to_vec()))).ok_or(ErrorCode::Cancelled.into())
            };
            request.run(|| zk.update(path, change))
        }
        Operation::Delete => {
            let version = given.int()?;
            request.run(|| zk.delete_if(path, version))
        }
        Operation::DeleteAll => request.run(|| zk.delete_all(path)),
        Operation::SetAcl => {
            let (acl, version) = (given.acl()?, given.int()?);
            request.run(|| zk.set_acl(path, &acl, version))
        }
        _ => Err(malformed()),
    }
}

pub fn watch(
    operation: Operation,
    mut request: Request<'_>,
    given: &mut Arguments<'_>,
) -> Result<Reply> {
    let zk = request.target::<Session>()?;
    if let Operation::Subscribe = operation {
        let feed = given.feed()?;
        return request.run(|| zk.subscribe(feed));
    }
    let (zk, listener) = (listening(&zk, given)?, request.listener()?);
    if let Operation::Watch = operation {
        let feed = given.feed()?;
        return request.run(|| zk.watch(feed, listener));
    }
    let path = given.text()?;
    match operation {
        Operation::GetAndWatch => request.run(|| zk.get_and_watch(path, listener)),
        Operation::ExistsAndWatch => request.run(|| zk.exists_and_watch(path, listener)),
        Operation::ChildrenAndWatch => request.run(|| zk.children_and_watch(path, listener)),
        Operation::AddWatch => {
            let mode = if given.flag()? { WatchMode::Recursive } else { WatchMode::Persistent };
            request.run(|| zk.add_watch(path, mode, listener))
        }
        _ => Err(malformed()),
    }
}

pub fn on_subscription(
    operation: Operation,
    request: Request<'_>,
    _: &mut Arguments<'_>,
) -> Result<Reply> {
    let subscription = request.target::<Subscription>()?;
    match operation {
        Operation::Receive => request.run(|| subscription.receive()),
        Operation::CancelSubscription => {
            subscription.cancel();
            answer(())
        }
        _ => Err(malformed()),
    }
}
