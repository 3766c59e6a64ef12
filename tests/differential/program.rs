//! One seeded program, run against both servers in step.

use std::collections::{BTreeMap, VecDeque};
use std::net::SocketAddr;

use fastrand::Rng;

use crate::jute::{body, op};
use crate::requests::{Dice, USERS, plain_create};
use crate::servers::SUPER_USER;
use crate::side::{Claim, Greeting, Request, Side, Tamper};

const STEPS: usize = 400;
const CLIENTS: usize = 4;
/// The client that is the super user, and sets the scene.
const KEEPER: usize = CLIENTS;
const SHOWN_STEPS: usize = 12;

/// What the programs have come to so far.
#[derive(Default)]
pub struct Tally {
    pub requests: u64,
    pub events: u64,
    /// By opcode and error. Events count under opcode 0, by their type.
    pub outcomes: BTreeMap<(i32, i32), u64>,
}

/// The step at which the servers differed, with those before it.
pub type Outcome<T = ()> = Result<T, String>;

pub struct Program<'a> {
    dice: Dice,
    /// ZooKeeper, then Zoolet.
    sides: [Side; 2],
    tally: &'a mut Tally,
    story: VecDeque<String>,
    /// Every znode created, parents first.
    created: Vec<String>,
    /// Where the quota znodes of a subtree are, if it has any.
    quota: Option<String>,
}

impl<'a> Program<'a> {
    pub fn run(
        seed: u64,
        servers: [SocketAddr; 2],
        tamper: Tamper,
        tally: &'a mut Tally,
    ) -> Outcome {
        let root = format!("/p{seed}");
        let mut program = Self {
            dice: Dice { rng: Rng::with_seed(seed), root, created: Vec::new() },
            sides: [Side::new(servers[0], Some), Side::new(servers[1], tamper)],
            tally,
            story: VecDeque::new(),
            created: Vec::new(),
            quota: None,
        };
        program.begin()?;
        (0..STEPS).try_for_each(|_| program.step())?;
        program.end()
    }

    fn begin(&mut self) -> Outcome {
        (0..=KEEPER).try_for_each(|client| self.connect(client, Claim::NewSession))?;
        self.authenticate(KEEPER, "digest", SUPER_USER)?;
        self.ask(KEEPER, plain_create(&self.dice.root.clone(), ""))?;
        if self.dice.one_in(3) { self.set_quota() } else { Ok(()) }
    }

    fn step(&mut self) -> Outcome {
        let client = self.dice.rng.usize(..CLIENTS);
        match self.dice.rng.u16(..400) {
            0..12 => {
                let user = self.dice.pick(&USERS);
                self.authenticate(client, "digest", user)
            }
            12 => self.authenticate(client, "digest", SUPER_USER),
            13 => self.authenticate(client, "ip", "10.0.0.1"),
            14..20 => self.reconnect(client),
            20..23 => self.replace_session(client),
            23 => {
                let request = self.dice.fatal_request();
                self.exchange(client, &[request], true)?;
                self.connect(client, Claim::SameSession)
            }
            24..28 if self.quota.is_some() => self.tend_quota(),
            24 => self.set_quota(),
            _ => {
                // A quota is checked against what has been applied, which a pipeline leaves open.
                let depth =
                    if self.quota.is_some() { 1 } else { self.dice.pick(&[1, 1, 2, 4, 12]) };
                let requests: Vec<_> = (0..depth).map(|_| self.dice.request()).collect();
                // Until a new ACL is applied, ZooKeeper checks later writes against the old one.
                let mut bursts = requests.split_inclusive(|each| each.opcode == op::SET_ACL);
                bursts.try_for_each(|burst| self.exchange(client, burst, false))
            }
        }
    }

    /// Compares all that is left, and removes it.
    fn end(&mut self) -> Outcome {
        let mut paths = self.created.clone();
        paths.sort();
        paths.dedup();
        for path in &paths {
            let read = |opcode| (opcode, body().bytes(path).flag(false)).into();
            self.exchange(KEEPER, &[op::GET_DATA, op::GET_ACL, op::CHILDREN].map(read), false)?;
        }
        (0..CLIENTS).try_for_each(|client| self.close(client))?;
        let delete = |path| (op::DELETE, body().bytes(path).int(-1)).into();
        self.exchange(KEEPER, &paths.iter().rev().map(delete).collect::<Vec<_>>(), false)?;
        self.close(KEEPER)
    }

    fn authenticate(&mut self, client: usize, scheme: &str, secret: &str) -> Outcome {
        self.ask(client, (op::AUTH, body().int(0).bytes(scheme).bytes(secret)).into())
    }

    fn reconnect(&mut self, client: usize) -> Outcome {
        // Events that are on their way would otherwise be lost, and never compared.
        self.ask(client, (op::PING, body()).into())?;
        if self.dice.one_in(4) {
            let claim = self.dice.pick(&[Claim::WrongPassword, Claim::Future]);
            self.connect(client, claim)?;
        }
        self.connect(client, Claim::SameSession)?;
        let request = self.dice.set_watches();
        self.ask(client, request)
    }

    fn replace_session(&mut self, client: usize) -> Outcome {
        self.close(client)?;
        if self.dice.one_in(3) {
            self.connect(client, Claim::SameSession)?;
        }
        self.connect(client, Claim::NewSession)
    }

    fn close(&mut self, client: usize) -> Outcome {
        self.exchange(client, &[(op::CLOSE, body()).into()], true)
    }

    /// In the steps of `zkCli.sh setquota`.
    fn set_quota(&mut self) -> Outcome {
        let above = format!("/zookeeper/quota{}", self.dice.root);
        let home = format!("{above}/a");
        for request in [
            plain_create(&above, ""),
            plain_create(&home, ""),
            plain_create(&format!("{home}/zookeeper_limits"), &self.dice.limits()),
            plain_create(&format!("{home}/zookeeper_stats"), "count=0,bytes=0"),
        ] {
            self.ask(KEEPER, request)?;
        }
        self.quota = Some(home);
        Ok(())
    }

    fn tend_quota(&mut self) -> Outcome {
        let Some(home) = self.quota.clone() else { return Ok(()) };
        let [limits, stats] =
            ["limits", "stats"].map(|name| body().bytes(format!("{home}/zookeeper_{name}")));
        self.ask(KEEPER, (op::GET_DATA, stats.clone().flag(true)).into())?;
        if self.dice.one_in(8) {
            self.quota = None;
            self.ask(KEEPER, (op::DELETE, limits.int(-1)).into())?;
            self.ask(KEEPER, (op::DELETE, stats.int(-1)).into())
        } else {
            let text = self.dice.limits();
            self.ask(KEEPER, (op::SET_DATA, limits.bytes(text).int(-1)).into())
        }
    }

    fn connect(&mut self, client: usize, claim: Claim) -> Outcome {
        let timeout = self.dice.pick(&[0, -1, 1000, 300_000, i32::MAX]);
        let read_only = self.dice.pick(&[None, Some(false), Some(true)]);
        let greeting = Greeting { claim, timeout, read_only };
        let answers = self.sides.each_mut().map(|side| vec![side.connect(client, greeting)]);
        self.compare(format!("client {client} connects: {greeting:?}"), answers)
    }

    fn ask(&mut self, client: usize, request: Request) -> Outcome {
        self.exchange(client, &[request], false)
    }

    fn exchange(&mut self, client: usize, requests: &[Request], until_closed: bool) -> Outcome {
        self.sides.iter_mut().for_each(|side| side.send(client, requests));
        let answers =
            self.sides.each_mut().map(|side| side.receive(client, requests, until_closed));
        answers[0].iter().for_each(|(opcode, line)| self.note(*opcode, line));
        let shown = requests.iter().map(|request| {
            format!("\n  opcode {}: {}", request.opcode, request.body.0.escape_ascii())
        });
        let step = format!("client {client} sends{}", shown.collect::<String>());
        self.compare(step, answers.map(|lines| lines.into_iter().map(|(_, line)| line).collect()))
    }

    fn note(&mut self, opcode: i32, line: &str) {
        let outcome = line.split_once(": ").map_or("", |(_, outcome)| outcome);
        let number = match opcode {
            0 => outcome.split(' ').next(),
            _ => outcome.strip_prefix("error "),
        };
        let number = number.map_or(0, |text| text.parse().unwrap());
        *self.tally.outcomes.entry((opcode, number)).or_default() += 1;
        *(if opcode == 0 { &mut self.tally.events } else { &mut self.tally.requests }) += 1;
        let creates = [op::CREATE, op::CREATE2, op::CREATE_CONTAINER, op::CREATE_TTL, op::MULTI];
        if creates.contains(&opcode) {
            for path in outcome.split('"').skip(1).step_by(2).map(unescape) {
                if path.starts_with(&format!("{}/", self.dice.root)) {
                    self.dice.created.push(path.clone());
                }
                self.created.push(path);
            }
        }
    }

    fn compare(&mut self, step: String, [theirs, ours]: [Vec<String>; 2]) -> Outcome {
        if theirs == ours {
            self.story.push_back(format!("{step}\n    {}\n", theirs.join("\n    ")));
            self.story.drain(..self.story.len().saturating_sub(SHOWN_STEPS));
            return Ok(());
        }
        let same = theirs.iter().zip(&ours).take_while(|(a, b)| a == b).count();
        let [theirs_next, ours_next] =
            [&theirs, &ours].map(|lines| lines.get(same).map_or("nothing", String::as_str));
        Err(format!(
            "{}{step}\n    {}\nZooKeeper: {theirs_next}\n   Zoolet: {ours_next}",
            self.story.make_contiguous().concat(),
            theirs[..same].join("\n    "),
        ))
    }
}

/// The reverse of `escape_ascii`, for a valid path.
fn unescape(text: &str) -> String {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).unwrap()
}
