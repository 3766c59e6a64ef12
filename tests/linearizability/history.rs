//! What clients saw, and the model that it must fit: registers that have a value and a version.

use std::collections::BTreeMap;
use std::time::Duration;

use porcupine_rs::{CheckResult, Model, Operation};
use zoolet::model::ANY_VERSION;

const CHECK_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Content {
    pub value: u64,
    pub version: i32,
}

/// A write that expects [`ANY_VERSION`] is unconditional; any other is a compare-and-set.
#[derive(Clone, Copy, Debug)]
pub enum Call {
    Read(Content),
    Wrote { expected: i32, result: Content },
    Refused { expected: i32 },
    Unknown { expected: i32, value: u64 },
}

#[derive(Clone, Debug)]
pub struct Registers;

pub type Entry = Operation<Registers>;

impl Model for Registers {
    type State = Content;
    /// The register, and what was done with it.
    type Op = (usize, Call);
    type Metadata = ();

    fn partition_operations(history: &[Entry]) -> Vec<Vec<Entry>> {
        let mut registers = BTreeMap::<_, Vec<_>>::new();
        for entry in history {
            registers.entry(entry.op.0).or_default().push(entry.clone());
        }
        registers.into_values().collect()
    }

    fn init() -> Content {
        Content::default()
    }

    fn step(&held: &Content, &(_, call): &Self::Op) -> (bool, Content) {
        let matches = |expected| expected == ANY_VERSION || expected == held.version;
        let next = |value| Content { value, version: held.version + 1 };
        match call {
            Call::Read(seen) => (seen == held, held),
            Call::Wrote { expected, result } => {
                (matches(expected) && result == next(result.value), result)
            }
            Call::Refused { expected } => (!matches(expected), held),
            Call::Unknown { expected, value } if matches(expected) => (true, next(value)),
            Call::Unknown { .. } => (true, held),
        }
    }
}

/// A write of unknown outcome never returns: it may happen at any later time, or after all else.
pub fn entry(register: usize, call: Call, began: i64, ended: i64) -> Entry {
    let return_time = if matches!(call, Call::Unknown { .. }) { i64::MAX } else { ended };
    Entry { client_id: None, call_time: began, return_time, op: (register, call), metadata: None }
}

/// `Unknown` means that the check ran out of time.
pub fn judge(history: &[Entry]) -> CheckResult {
    porcupine_rs::check_operations_timeout(history, CHECK_LIMIT)
}

fn read(value: u64, version: i32) -> Call {
    Call::Read(Content { value, version })
}

fn wrote(expected: i32, value: u64, version: i32) -> Call {
    Call::Wrote { expected, result: Content { value, version } }
}

fn judge_in_turn(calls: &[Call]) -> CheckResult {
    let timed = calls.iter().zip((0..).step_by(2));
    judge(&timed.map(|(&call, time)| entry(0, call, time, time + 1)).collect::<Vec<_>>())
}

#[test]
fn the_checker_rejects_bad_histories() {
    let unknown = Call::Unknown { expected: ANY_VERSION, value: 7 };
    let bad: [(&str, &[Call]); 7] = [
        ("a lost write", &[wrote(ANY_VERSION, 7, 1), wrote(ANY_VERSION, 8, 1)]),
        ("a stale read", &[wrote(0, 7, 1), wrote(1, 8, 2), read(7, 1)]),
        ("two winners of a compare-and-set", &[wrote(0, 7, 1), wrote(0, 8, 2)]),
        ("a refusal without cause", &[Call::Refused { expected: 0 }]),
        ("a write done twice", &[unknown, read(7, 2)]),
        ("a write seen and then undone", &[unknown, read(7, 1), read(0, 0)]),
        ("a read from the future", &[read(7, 1), unknown]),
    ];
    for (what, calls) in bad {
        assert_eq!(judge_in_turn(calls), CheckResult::Illegal, "{what}");
    }
}

#[test]
fn the_checker_allows_for_overlap_and_unknown_outcomes() {
    let unknown = Call::Unknown { expected: 0, value: 7 };
    assert_eq!(judge_in_turn(&[unknown, read(0, 0)]), CheckResult::Ok);
    assert_eq!(judge_in_turn(&[unknown, read(0, 0), read(7, 1)]), CheckResult::Ok);
    let overlapping = [entry(0, wrote(0, 7, 1), 0, 9), entry(0, read(0, 0), 1, 2)];
    assert_eq!(judge(&overlapping), CheckResult::Ok);
}
