//! ZooKeeper's encoding, written apart from Zoolet's so that a fault in that one cannot hide, and
//! able to say what no client library would.

pub mod op {
    pub const CREATE: i32 = 1;
    pub const DELETE: i32 = 2;
    pub const EXISTS: i32 = 3;
    pub const GET_DATA: i32 = 4;
    pub const SET_DATA: i32 = 5;
    pub const GET_ACL: i32 = 6;
    pub const SET_ACL: i32 = 7;
    pub const CHILDREN: i32 = 8;
    pub const SYNC: i32 = 9;
    pub const PING: i32 = 11;
    pub const CHILDREN2: i32 = 12;
    pub const CHECK: i32 = 13;
    pub const MULTI: i32 = 14;
    pub const CREATE2: i32 = 15;
    pub const RECONFIG: i32 = 16;
    pub const CHECK_WATCHES: i32 = 17;
    pub const REMOVE_WATCHES: i32 = 18;
    pub const CREATE_CONTAINER: i32 = 19;
    pub const CREATE_TTL: i32 = 21;
    pub const MULTI_READ: i32 = 22;
    pub const AUTH: i32 = 100;
    pub const SET_WATCHES: i32 = 101;
    pub const EPHEMERALS: i32 = 103;
    pub const DESCENDANTS: i32 = 104;
    pub const SET_WATCHES2: i32 = 105;
    pub const ADD_WATCH: i32 = 106;
    pub const WHO_AM_I: i32 = 107;
    pub const CLOSE: i32 = -11;
    pub const ERROR: i32 = -1;
}

#[derive(Clone, Default)]
pub struct Body(pub Vec<u8>);

impl Body {
    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    pub fn flag(self, value: bool) -> Self {
        self.raw(&[value.into()])
    }

    pub fn int(self, value: i32) -> Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn long(self, value: i64) -> Self {
        self.raw(&value.to_be_bytes())
    }

    pub fn bytes(self, value: impl AsRef<[u8]>) -> Self {
        self.int(value.as_ref().len() as i32).raw(value.as_ref())
    }

    pub fn null(self) -> Self {
        self.int(-1)
    }

    pub fn then(self, more: Body) -> Self {
        self.raw(&more.0)
    }

    pub fn list(self, items: Vec<Body>) -> Self {
        let counted = self.int(items.len() as i32);
        items.into_iter().fold(counted, Self::then)
    }

    /// The body of a multi.
    pub fn parts(parts: impl IntoIterator<Item = (i32, Body)>) -> Self {
        let add = |all: Self, (opcode, body)| all.int(opcode).flag(false).int(-1).then(body);
        parts.into_iter().fold(body(), add).int(-1).flag(true).int(-1)
    }
}

pub fn body() -> Body {
    Body::default()
}

/// Every method gives `None` where the input is too short.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn flag(&mut self) -> Option<bool> {
        self.array().map(|[byte]| byte != 0)
    }

    pub fn int(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn long(&mut self) -> Option<i64> {
        self.array().map(i64::from_be_bytes)
    }

    pub fn nullable(&mut self) -> Option<Option<&'a [u8]>> {
        match self.int()? {
            -1 => Some(None),
            length => self.0.split_off(..usize::try_from(length).ok()?).map(Some),
        }
    }

    /// A string or buffer, fit to print.
    pub fn text(&mut self) -> Option<String> {
        let quoted = |bytes: &[u8]| format!("\"{}\"", bytes.escape_ascii());
        Some(self.nullable()?.map_or("null".into(), quoted))
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..u32::try_from(self.int()?).ok()?).map(|_| item(self)).collect()
    }
}
