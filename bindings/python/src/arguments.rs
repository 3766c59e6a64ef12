//! Arguments from Python. Each has a type of its own, so that an error can name it.

use std::time::Duration;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping, PyMemoryView, PyString};
use zoolet::{Acl, CreateMode, Perms, ReadOp, SessionId, Zxid};

use crate::package::Import;

type Any<'a, 'py> = &'a Bound<'py, PyAny>;

#[cold]
pub fn wrong_type(value: Any, name: &str, wanted: &str) -> PyErr {
    match value.get_type().name() {
        Ok(kind) => PyTypeError::new_err(format!("{name} must be {wanted}, not {kind}")),
        Err(error) => error,
    }
}

/// `value` as a `T`, or an error that says what `name` must be.
#[inline]
fn typed<'a, 'py, T>(value: Borrowed<'a, 'py, PyAny>, name: &str, wanted: &str) -> PyResult<T>
where
    T: FromPyObject<'a, 'py>,
{
    value.extract::<T>().map_err(|error| match error.into() {
        error if error.is_instance_of::<PyTypeError>(value.py()) => {
            wrong_type(&value, name, wanted)
        }
        error => PyValueError::new_err(format!("{name} must be {wanted}: {error}")),
    })
}

fn each<T>(all: Any, name: &str, wanted: &str, one: fn(Any) -> PyResult<T>) -> PyResult<Vec<T>> {
    // It may be a generator, and Python code is safe at exit only when it is run by `invoke`.
    static LIST: Import = Import::new("builtins", "list");
    let items = all.try_iter().ok().filter(|_| !all.is_instance_of::<PyString>());
    let items = LIST.call(all.py(), (items.ok_or_else(|| wrong_type(all, name, wanted))?,))?;
    items.try_iter()?.map(|item| one(&item?)).collect()
}

/// A copy of anything bytes-like.
pub fn bytes(value: Any, name: &str) -> PyResult<Vec<u8>> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(bytes.as_bytes().to_vec());
    }
    if value.is_instance_of::<PyString>() {
        return Err(PyTypeError::new_err(format!("{name} must be bytes, not str: use .encode()")));
    }
    let view = PyMemoryView::from(value).map_err(|_| wrong_type(value, name, "bytes-like"))?;
    bytes(&view.call_method0("tobytes")?, name)
}

fn text_or_bytes(value: Any, name: &str) -> PyResult<Vec<u8>> {
    if value.is_instance_of::<PyString>() {
        return Ok(typed::<&str>(value.as_borrowed(), name, "valid Unicode")?.into());
    }
    bytes(value, name).map_err(|_| wrong_type(value, name, "str or bytes"))
}

/// Infinity is as long as can be.
fn seconds(value: Any, name: &str) -> PyResult<Duration> {
    match typed::<f64>(value.as_borrowed(), name, "a number of seconds")? {
        number if number >= 0.0 => Ok(Duration::try_from_secs_f64(number).unwrap_or(Duration::MAX)),
        number => {
            Err(PyValueError::new_err(format!("{name} must be 0 or more seconds, not {number}")))
        }
    }
}

fn text(value: Any, name: &str) -> PyResult<String> {
    typed(value.as_borrowed(), name, "str")
}

fn natural(value: Any, name: &str) -> PyResult<u64> {
    typed(value.as_borrowed(), name, "an int from 0")
}

fn zxid(value: Any, name: &str) -> PyResult<Zxid> {
    natural(value, name).map(Zxid)
}

/// ZooKeeper's clients show the same 64 bits with a sign.
fn session_id(value: Any, name: &str) -> PyResult<SessionId> {
    value.extract().map(i64::cast_unsigned).or_else(|_| natural(value, name)).map(SessionId)
}

fn naturals(value: Any, name: &str) -> PyResult<Vec<u64>> {
    each(value, name, "an iterable of ids", |id| natural(id, "a server's id"))
}

fn members(value: Any, name: &str) -> PyResult<Vec<(u64, String)>> {
    let wanted = "a mapping from ids to addresses";
    let mapping = value.cast::<PyMapping>().map_err(|_| wrong_type(value, name, wanted))?;
    each(mapping.items()?.as_any(), name, wanted, |item| {
        let (id, address) = (item.get_item(0)?, item.get_item(1)?);
        Ok((natural(&id, "a server's id")?, text(&address, "a server's address")?))
    })
}

/// Both `zoolet.ACL` and kazoo's are `(perms, (scheme, id))`.
fn acl(value: Any, name: &str) -> PyResult<Vec<Acl>> {
    each(value, name, "a list of ACL entries", |entry| {
        let (perms, (scheme, id)): (i32, (String, String)) =
            typed(entry.as_borrowed(), "an acl entry", "ACL(perms, Id(scheme, id))")?;
        Ok(Acl::new(Perms(perms), &scheme, &id))
    })
}

fn credentials(value: Any, name: &str) -> PyResult<Vec<(String, Vec<u8>)>> {
    each(value, name, "a list of pairs", |pair| {
        let (scheme, secret): (String, Bound<'_, PyAny>) =
            typed(pair.as_borrowed(), "an entry of auth_data", "(scheme, credential)")?;
        Ok((scheme, text_or_bytes(&secret, "credential")?))
    })
}

fn reads(value: Any, name: &str) -> PyResult<Vec<ReadOp>> {
    each(value, name, "a list of pairs", |pair| {
        let wanted = r#"("get", path) or ("get_children", path)"#;
        match typed::<(String, String)>(pair.as_borrowed(), "each of reads", wanted)? {
            (call, path) if call == "get" => Ok(ReadOp::get(&path)),
            (call, path) if call == "get_children" => Ok(ReadOp::children(&path)),
            _ => Err(PyValueError::new_err(format!("each of reads must be {wanted}"))),
        }
    })
}

fn flag(value: Any, name: &str) -> PyResult<bool> {
    typed(value.as_borrowed(), name, "bool")
}

fn int32(value: Any, name: &str) -> PyResult<i32> {
    typed(value.as_borrowed(), name, "an int of 32 bits")
}

fn int64(value: Any, name: &str) -> PyResult<i64> {
    typed(value.as_borrowed(), name, "an int of 64 bits")
}

fn callable(value: Any, name: &str) -> PyResult<Py<PyAny>> {
    let is_callable = value.is_callable();
    is_callable.then(|| value.clone().unbind()).ok_or_else(|| wrong_type(value, name, "callable"))
}

macro_rules! arguments {
    ($($kind:ident($inner:ty) = $read:ident($name:literal);)*) => {$(
        pub struct $kind(pub $inner);

        impl FromPyObject<'_, '_> for $kind {
            type Error = PyErr;

            #[inline]
            fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                $read(&value, $name).map(Self)
            }
        }
    )*};
}

arguments! {
    Acls(Vec<Acl>) = acl("acls");
    After(Zxid) = zxid("after");
    Amount(i64) = int64("amount");
    Apart(Vec<u64>) = naturals("apart");
    AuthData(Vec<(String, Vec<u8>)>) = credentials("auth_data");
    Blocking(bool) = flag("blocking");
    Callback(Py<PyAny>) = callable("callback");
    Change(Py<PyAny>) = callable("change");
    Container(bool) = flag("container");
    Credential(Vec<u8>) = text_or_bytes("credential");
    Data(Vec<u8>) = bytes("data");
    Ephemeral(bool) = flag("ephemeral");
    FromVersion(Zxid) = zxid("from_version");
    Hosts(String) = text("hosts");
    Id(u64) = natural("id");
    Identifier(Vec<u8>) = text_or_bytes("identifier");
    IncludeData(bool) = flag("include_data");
    Initial(bool) = flag("initial");
    Joining(Vec<(u64, String)>) = members("joining");
    Leaving(Vec<u64>) = naturals("leaving");
    Listen(String) = text("listen");
    Makepath(bool) = flag("makepath");
    MaxLeases(u64) = natural("max_leases");
    Members(Vec<(u64, String)>) = members("members");
    NewAcl(Vec<Acl>) = acl("acl");
    OneShot(Py<PyAny>) = callable("watch");
    OtherSession(SessionId) = session_id("session_id");
    Parties(u64) = natural("parties");
    Prefix(String) = text("prefix");
    Reads(Vec<ReadOp>) = reads("reads");
    Recursive(bool) = flag("recursive");
    Scheme(String) = text("scheme");
    Secret(Vec<u8>) = text_or_bytes("secret");
    Sequence(bool) = flag("sequence");
    Size(u64) = natural("size");
    Temporary(bool) = flag("temporary");
    Timeout(Duration) = seconds("timeout");
    Ttl(Duration) = seconds("ttl");
    Value(Vec<u8>) = bytes("value");
    Version(i32) = int32("version");
    Wait(Duration) = seconds("wait");
}

/// Borrowed, since copying it would show in the time of a read.
pub struct Path<'a>(pub &'a str);

impl<'a> FromPyObject<'a, '_> for Path<'a> {
    type Error = PyErr;

    #[inline]
    fn extract(value: Borrowed<'a, '_, PyAny>) -> PyResult<Self> {
        typed(value, "path", "str").map(Self)
    }
}

impl Joining {
    pub fn borrowed(&self) -> Vec<(u64, &str)> {
        self.0.iter().map(|(id, address)| (*id, address.as_str())).collect()
    }
}

pub fn create_mode(
    Ephemeral(ephemeral): Ephemeral,
    Sequence(sequence): Sequence,
    Container(container): Container,
    ttl: Option<Ttl>,
) -> PyResult<CreateMode> {
    Ok(match (ephemeral, container, ttl, sequence) {
        (false, false, None, false) => CreateMode::Persistent,
        (false, false, None, true) => CreateMode::PersistentSequential,
        (true, false, None, false) => CreateMode::Ephemeral,
        (true, false, None, true) => CreateMode::EphemeralSequential,
        (false, false, Some(Ttl(ttl)), false) => CreateMode::Ttl(ttl),
        (false, false, Some(Ttl(ttl)), true) => CreateMode::TtlSequential(ttl),
        (false, true, None, false) => CreateMode::Container,
        (false, true, None, true) => {
            return Err(PyValueError::new_err("a container cannot have a sequence number"));
        }
        _ => return Err(PyValueError::new_err("give only one of ephemeral, container and ttl")),
    })
}

pub fn feed(
    Path(path): Path<'_>,
    Recursive(recursive): Recursive,
    Initial(initial): Initial,
    after: Option<After>,
) -> PyResult<zoolet::Feed> {
    let feed = if recursive { zoolet::Feed::tree(path) } else { zoolet::Feed::znode(path) };
    match (initial, after) {
        (false, None) => Ok(feed),
        (true, None) => Ok(feed.with_state()),
        (false, Some(After(zxid))) => Ok(feed.after(zxid)),
        (true, Some(_)) => Err(PyValueError::new_err("give only one of initial and after")),
    }
}

/// Returns the id that the digest scheme gives this user: the name, and a hash with the password.
#[pyfunction]
pub fn make_digest_acl_credential(username: Any, password: Any) -> PyResult<String> {
    let (username, password) = (text(username, "username")?, text(password, "password")?);
    Ok(Acl::digest(Perms::ALL, &username, &password).id().to_owned())
}
