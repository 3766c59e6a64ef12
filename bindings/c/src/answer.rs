//! A `zoolet_result` with all that it points to, and how each Rust result becomes one.

use std::any::Any;
use std::ffi::c_char;

use zoolet::recipes::Participant;
use zoolet::{Acl, Error, Event, OpResult, ReadResult, Result, Stat, Value, Zxid};

use crate::acl::zoolet_acl;
use crate::ffi::{self, Texts};
use crate::result::zoolet_result;
use crate::status::part_number;
use crate::watch::zoolet_event;

/// The view points only into the heap, so this can be moved.
#[repr(C)]
pub struct Answer {
    view: zoolet_result,
    data: Data,
    /// Apart, so that a plain read does not pay for it.
    more: Option<Box<More>>,
}

#[expect(dead_code, reason = "C reads them, through the view")]
enum Data {
    None,
    Owned(Vec<u8>),
    Shared(Value),
    Names(Packed, Vec<*const c_char>),
    Acl(Packed, Vec<zoolet_acl>),
}

/// Strings in one allocation, rather than one for each.
struct Packed(Vec<u8>);

impl Packed {
    /// It never moves what it has lent, as long as it is given just these.
    fn with_room_for<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        Self(Vec::with_capacity(texts.map(|text| text.len() + 1).sum()))
    }

    fn lend(&mut self, text: &str) -> *const c_char {
        let start = self.0.as_ptr().wrapping_add(self.0.len()).cast();
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(0);
        start
    }
}

#[derive(Default)]
struct More {
    texts: Texts,
    items: Vec<Answer>,
    item_views: Vec<*const zoolet_result>,
    event: Option<(Event, zoolet_event, crate::result::zoolet_stat)>,
    handle: Option<Box<dyn Any>>,
}

impl Answer {
    #[inline(always)]
    fn new() -> Self {
        let view = zoolet_result { size: size_of::<zoolet_result>(), ..Default::default() };
        Self { view, data: Data::None, more: None }
    }

    /// For its numbers alone. Inlined, this makes no more of the answer than is read.
    #[inline(always)]
    pub fn into_plain(self) -> zoolet_result {
        self.view
    }

    fn more(&mut self) -> &mut More {
        self.more.get_or_insert_default()
    }

    pub fn of_handle<H: 'static>(handle: H) -> Self {
        Self::new().with_handle(handle)
    }

    pub fn with_handle<H: 'static>(mut self, handle: H) -> Self {
        self.more().handle = Some(Box::new(handle));
        self
    }

    /// The handle, for the caller to free; NULL if there is none of that type.
    pub fn take<H: 'static>(&mut self) -> *mut H {
        let handle = self.more.as_mut().and_then(|more| more.handle.take_if(|any| any.is::<H>()));
        handle.and_then(|any| any.downcast().ok()).map_or(std::ptr::null_mut(), Box::into_raw)
    }

    fn with_path(mut self, path: String) -> Self {
        self.view.path = self.more().texts.lend(path);
        self
    }

    pub fn of_items<T: Into<Self>>(items: Vec<T>) -> Self {
        let mut this = Self::new();
        let more = this.more();
        more.items = items.into_iter().map(T::into).collect();
        more.item_views = more.items.iter().map(|item| &raw const item.view).collect();
        (this.view.count, this.view.items) = (more.item_views.len(), more.item_views.as_ptr());
        this
    }

    /// The identities that a session has proved, as entries that grant nothing.
    pub fn of_identities(identities: Vec<(String, String)>) -> Self {
        let entry = |(scheme, id): &(String, String)| Acl::new(Default::default(), scheme, id);
        identities.iter().map(entry).collect::<Vec<_>>().into()
    }
}

impl From<()> for Answer {
    #[inline(always)]
    fn from((): ()) -> Self {
        Self::new()
    }
}

impl From<Zxid> for Answer {
    fn from(zxid: Zxid) -> Self {
        let mut this = Self::new();
        this.view.number = zxid.0.cast_signed();
        this
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        let mut this = Self::new();
        this.view.status = error.code().number();
        this.view.number = part_number(error.failed_part());
        this.view.message = this.more().texts.lend(error.to_string());
        this
    }
}

impl<T: Into<Answer>> From<Result<T>> for Answer {
    fn from(result: Result<T>) -> Self {
        result.map_or_else(Self::from, T::into)
    }
}

impl<T: Into<Answer>> From<Option<T>> for Answer {
    #[inline(always)]
    fn from(value: Option<T>) -> Self {
        let found = value.is_some();
        let mut this = value.map_or_else(Self::new, T::into);
        this.view.found = found;
        this
    }
}

impl<T: Into<Answer>> From<(T, Stat)> for Answer {
    #[inline(always)]
    fn from((value, stat): (T, Stat)) -> Self {
        let mut this = value.into();
        this.view.stat = stat.into();
        this
    }
}

impl From<Stat> for Answer {
    #[inline(always)]
    fn from(stat: Stat) -> Self {
        ((), stat).into()
    }
}

impl From<i64> for Answer {
    #[inline(always)]
    fn from(number: i64) -> Self {
        let mut this = Self::new();
        this.view.number = number;
        this
    }
}

impl From<usize> for Answer {
    #[inline(always)]
    fn from(number: usize) -> Self {
        (number as i64).into()
    }
}

impl From<String> for Answer {
    fn from(path: String) -> Self {
        Self::new().with_path(path)
    }
}

impl From<Vec<u8>> for Answer {
    #[inline(always)]
    fn from(data: Vec<u8>) -> Self {
        let mut this = Self::new();
        (this.view.data, this.view.length) = (ffi::lend(&data), data.len());
        this.data = Data::Owned(data);
        this
    }
}

impl From<Value> for Answer {
    #[inline(always)]
    fn from(data: Value) -> Self {
        let mut this = Self::new();
        (this.view.data, this.view.length) = (ffi::lend(&data), data.len());
        this.data = Data::Shared(data);
        this
    }
}

impl From<Vec<String>> for Answer {
    fn from(names: Vec<String>) -> Self {
        let mut this = Self::new();
        let mut packed = Packed::with_room_for(names.iter().map(String::as_str));
        let names: Vec<_> = names.into_iter().map(|name| packed.lend(&name)).collect();
        (this.view.count, this.view.names) = (names.len(), names.as_ptr());
        this.data = Data::Names(packed, names);
        this
    }
}

impl From<Vec<Acl>> for Answer {
    fn from(entries: Vec<Acl>) -> Self {
        let mut this = Self::new();
        let mut packed =
            Packed::with_room_for(entries.iter().flat_map(|it| [it.scheme(), it.id()]));
        let lend = |entry: &Acl| zoolet_acl {
            perms: entry.perms().0,
            scheme: packed.lend(entry.scheme()),
            id: packed.lend(entry.id()),
        };
        let acl: Vec<_> = entries.iter().map(lend).collect();
        (this.view.count, this.view.acl) = (acl.len(), acl.as_ptr());
        this.data = Data::Acl(packed, acl);
        this
    }
}

impl From<OpResult> for Answer {
    fn from(result: OpResult) -> Self {
        match result {
            OpResult::Created { path, stat } => (path, stat).into(),
            OpResult::Set(stat) => stat.into(),
            OpResult::Deleted | OpResult::Checked => Self::new(),
        }
    }
}

impl From<ReadResult> for Answer {
    fn from(result: ReadResult) -> Self {
        match result {
            ReadResult::Data(data, stat) => (data, stat).into(),
            ReadResult::Children(names) => names.into(),
        }
    }
}

impl From<Participant> for Answer {
    fn from(Participant { name, data, token, .. }: Participant) -> Self {
        let mut this = Self::from(data).with_path(name);
        this.view.number = token.cast_signed();
        this
    }
}

impl From<Event> for Answer {
    fn from(event: Event) -> Self {
        let mut this = Self::new();
        let (event, view, stat) =
            this.more().event.insert((event, Default::default(), Default::default()));
        *view = zoolet_event::lent_by(event, stat);
        this.view.event = &raw const *view;
        this
    }
}
