//! Random requests, good and bad, over so few paths that they keep meeting.
//!
//! What is never drawn here is what docs/compatibility.md lists as a difference.

use fastrand::Rng;

use crate::jute::{Body, body, op};
use crate::side::Request;

pub const USERS: [&str; 5] = ["ann:a", "bob:b", "ann:other", "nameless", ":"];
const ANN: &str = "ann:i9V/d2HTT0sehGWzvQcFNipywIQ=";

pub struct Dice {
    pub rng: Rng,
    /// All that the program changes lies below this.
    pub root: String,
    /// Some of the paths that were created, and may still exist.
    pub created: Vec<String>,
}

pub fn entry(perms: i32, scheme: &str, id: &str) -> Body {
    body().int(perms).bytes(scheme).bytes(id)
}

pub fn plain_create(path: &str, data: &str) -> Request {
    let acl = vec![entry(31, "world", "anyone")];
    (op::CREATE, body().bytes(path).bytes(data).list(acl).int(0)).into()
}

impl Dice {
    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn good_path(&mut self) -> String {
        if !self.created.is_empty() && self.one_in(3) {
            return self.created[self.rng.usize(..self.created.len())].clone();
        }
        let depth = self.pick(&[1, 1, 1, 2, 2, 3]);
        let names = ["/a", "/a", "/a", "/b", "/b", "/ab", "/é 名"];
        (0..depth).fold(self.root.clone(), |path, _| path + self.pick(&names))
    }

    fn path_bytes(&mut self) -> Vec<u8> {
        let good = self.good_path().into_bytes();
        if !self.one_in(12) {
            return good;
        }
        let endings = [
            "/", "//", "//a", "/.", "/..", "/./a", "/...", "/.a", "\0", "/\0/a", "\u{1}", "\u{7f}",
            "\u{9f}", "\u{a0}", "\u{d7ff}", "\u{e000}", "\u{f900}", "\u{fff0}", " ",
        ];
        match self.rng.u8(..12) {
            0 => good[1..].to_vec(),
            1 => b"relative".to_vec(),
            2 => [b"/", &good[..]].concat(),
            3 => [&good[..], b"\xff"].concat(),
            _ => [&good, self.pick(&endings).as_bytes()].concat(),
        }
    }

    fn path(&mut self) -> Body {
        body().bytes(self.path_bytes())
    }

    /// As `path`, but at times one of those that must stay as they are.
    fn any_path(&mut self) -> Body {
        let root = self.root.clone();
        let fixed = ["/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota", &root, &root];
        if self.one_in(8) { body().bytes(self.pick(&fixed)) } else { self.path() }
    }

    fn data(&mut self) -> Body {
        let length = self.pick(&[0, 1, 1, 3, 8, 8, 40]);
        let bytes: Vec<_> = (0..length).map(|_| self.rng.u8(..)).collect();
        if self.one_in(8) { body().null() } else { body().bytes(bytes) }
    }

    fn version(&mut self) -> i32 {
        self.pick(&[-1, -1, -1, -1, -1, -1, 0, 0, 0, 1, 2, -2])
    }

    fn acl_entry(&mut self) -> Body {
        let perms = self.pick(&[31, 31, 31, 1, 2, 4, 8, 16, 15, 30, 29, 0, 32, -1]);
        let usual = [
            ("world", "anyone"),
            ("world", "anyone"),
            ("auth", ""),
            ("digest", ANN),
            ("digest", "bob:wrong"),
            ("ip", "127.0.0.1"),
            ("ip", "127.0.0.0/8"),
            ("ip", "10.0.0.0/8"),
        ];
        let digests = ["", ":", "a", "a:", ":b", "a:b:", "a:b:c", "a::b", "a:b::"];
        let addresses = [
            "",
            "host",
            "127.0.0.1/32",
            "127.0.0.1/33",
            "127.9.9.9/8",
            "1.2.3.4/0",
            "1.2.3",
            "1.2.3.256",
            "127.0.0.1/",
            "127.0.0.1/-1",
            "127.0.0.1/8/8",
            "127.000.0.01",
            "127.0.0.1/08",
            "+127.0.0.1",
            "1.2.3.4.",
            " 1.2.3.4",
            "::1",
            "::/0",
            "fe80::1/64",
            "::1/129",
            "0:0:0:0:0:0:0:1",
            "1::2::3",
            "[::1]",
        ];
        let schemes = ["world", "auth", "super", "other", "", "World"];
        match self.rng.u8(..24) {
            0 => entry(perms, "digest", self.pick(&digests)),
            1 => entry(perms, "ip", self.pick(&addresses)),
            2 => entry(perms, self.pick(&schemes), self.pick(&["anyone", "someone", ""])),
            _ => {
                let (scheme, id) = self.pick(&usual);
                entry(perms, scheme, id)
            }
        }
    }

    fn acl(&mut self, usually_open: bool) -> Body {
        if usually_open && !self.one_in(4) {
            return body().list(vec![entry(31, "world", "anyone")]);
        }
        if self.one_in(30) {
            let scheme = self.pick(&["auth", "auth", "other"]);
            return body().list(vec![body().int(31).bytes(scheme).null()]);
        }
        let count = self.pick(&[0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 12]);
        body().list((0..count).map(|_| self.acl_entry()).collect())
    }

    fn create(&mut self) -> (i32, Body) {
        let (opcode, flags) = match self.rng.u8(..40) {
            0..4 => (op::CREATE_CONTAINER, 4),
            4..8 => (op::CREATE_TTL, self.pick(&[5, 5, 6])),
            8 => (self.pick(&[op::CREATE, op::CREATE2]), self.pick(&[4, 5, 6, 7, -1])),
            _ => (self.pick(&[op::CREATE, op::CREATE2]), self.pick(&[0, 0, 0, 0, 0, 1, 1, 2, 3])),
        };
        let start = self.path().then(self.data()).then(self.acl(true)).int(flags);
        let ttls = [1, 1000, 60_000, 60_000, 60_000, (1 << 40) - 1, 1 << 40, 0, -1];
        (opcode, if opcode == op::CREATE_TTL { start.long(self.pick(&ttls)) } else { start })
    }

    fn write(&mut self) -> (i32, Body) {
        match self.rng.u8(..100) {
            0 => {
                let request = plain_create(&(self.good_path() + "😀"), "");
                (request.opcode, request.body)
            }
            1..45 => self.create(),
            45..72 => (op::SET_DATA, self.path().then(self.data()).int(self.version())),
            72 => {
                let built_in = ["/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"];
                (op::DELETE, body().bytes(self.pick(&built_in)).int(-1))
            }
            _ => (op::DELETE, self.path().int(self.version())),
        }
    }

    fn set_acl(&mut self) -> (i32, Body) {
        (op::SET_ACL, self.path().then(self.acl(false)).int(self.version()))
    }

    fn read(&mut self, opcodes: &[i32]) -> (i32, Body) {
        (self.pick(opcodes), self.any_path().flag(self.rng.bool()))
    }

    fn multi(&mut self) -> (i32, Body) {
        let count = self.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 6]);
        let parts = (0..count).map(|_| match self.rng.u8(..100) {
            0 => self.set_acl(),
            1 => self.read(&[op::GET_DATA, op::EXISTS]),
            2..20 => (op::CHECK, self.any_path().int(self.version())),
            _ => self.write(),
        });
        (op::MULTI, Body::parts(parts))
    }

    fn multi_read(&mut self) -> (i32, Body) {
        let parts = (0..self.rng.u8(..5)).map(|_| match self.rng.u8(..60) {
            0 => self.write(),
            1 => self.read(&[op::EXISTS, op::CHILDREN2]),
            _ => self.read(&[op::GET_DATA, op::CHILDREN]),
        });
        (op::MULTI_READ, Body::parts(parts))
    }

    pub fn set_watches(&mut self) -> Request {
        let (opcode, lists) = self.pick(&[(op::SET_WATCHES, 3), (op::SET_WATCHES2, 5)]);
        let body = (0..lists).fold(body(), |lists, _| {
            lists.list((0..self.rng.u8(..4)).map(|_| body().bytes(self.path_bytes())).collect())
        });
        Request { opcode, body, since: Some(self.pick(&[0, 0, 1, 3, 10, 40, usize::MAX])) }
    }

    /// One that leaves the connection open, and whose reply keeps its place among the others.
    pub fn request(&mut self) -> Request {
        let (opcode, mut body) = match self.rng.u8(..100) {
            0..34 => self.write(),
            34..38 => self.set_acl(),
            38..48 => self.multi(),
            48..72 => self.read(&[op::GET_DATA, op::EXISTS, op::CHILDREN, op::CHILDREN2]),
            72..75 => self.multi_read(),
            75..83 => {
                (self.pick(&[op::GET_ACL, op::GET_ACL, op::DESCENDANTS, op::SYNC]), self.any_path())
            }
            83..86 => (op::ADD_WATCH, self.any_path().int(self.pick(&[0, 0, 0, 1, 1, 1, 2, -1]))),
            86..94 => {
                let opcode = self.pick(&[op::CHECK_WATCHES, op::REMOVE_WATCHES]);
                (opcode, self.any_path().int(self.pick(&[1, 2, 3, 3, 3, 4, 5, 1, 2, 0, 6])))
            }
            94 => (op::EPHEMERALS, self.any_path()),
            95 => (op::EPHEMERALS, body().bytes(self.pick(&["", " ", "/", " /"]))),
            96 => return self.set_watches(),
            98 if self.one_in(4) => {
                let opcodes = [op::CREATE, op::DELETE, op::GET_DATA, op::EXISTS, op::GET_ACL];
                (self.pick(&opcodes), body().null().int(0).list(vec![]).int(0))
            }
            99 if self.one_in(4) => (op::CREATE, self.path().null().null().int(0)),
            97 if self.one_in(4) => (op::RECONFIG, body().null().bytes("1").null().long(-1)),
            _ => (self.pick(&[op::PING, op::WHO_AM_I]), body()),
        };
        match self.rng.u8(..200) {
            0 if opcode != op::RECONFIG => body.0.truncate(self.rng.usize(..=body.0.len())),
            1 => body.0.extend(b"spare"),
            _ => {}
        }
        (opcode, body).into()
    }

    /// One after which the server hangs up.
    pub fn fatal_request(&mut self) -> Request {
        match self.rng.u8(..3) {
            0 => (op::AUTH, body().int(0).bytes(self.pick(&["other", "world", ""])).bytes("x")),
            1 => (op::CHECK, self.any_path().int(-1)),
            _ => (self.pick(&[10, 23, 99, 108, 999, -5]), body()),
        }
        .into()
    }

    /// The text of a quota's limits.
    pub fn limits(&mut self) -> String {
        let (count, bytes) = (self.rng.u8(1..8), self.rng.u8(..60));
        match self.rng.u8(..4) {
            0 => format!("count={count},bytes={bytes}"),
            1 => format!("count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit={count}"),
            2 => format!("count=1,bytes=-1=;byteHardLimit={bytes}"),
            _ => format!("count=1,bytes=1=;byteHardLimit={bytes};countHardLimit={count}"),
        }
    }
}
