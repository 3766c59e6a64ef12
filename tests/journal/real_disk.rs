//! The file system itself.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use zoolet::ErrorCode;
use zoolet::journal::FileDisk;

use crate::harness::*;

#[test]
fn a_journal_lives_in_one_directory_or_two_and_is_private() {
    for log_name in ["new/data", "log"] {
        let root = tempfile::tempdir().unwrap();
        let dirs = [root.path().join("new/data"), root.path().join(log_name)];
        let disk = FileDisk::open(&dirs[0], &dirs[1]).unwrap();
        let (mut opened, mut log) = history(&disk);
        // These go into reused segments, and the snapshot is written meanwhile.
        let more = span(2, 60);
        let publish = std::thread::scope(|scope| {
            let writer = scope.spawn(|| snapshot(&disk, &log, None).unwrap());
            more.chunks(2).for_each(|pair| _ = opened.run([append(pair)]).unwrap());
            writer.join().unwrap()
        });
        opened.run([publish]).unwrap();
        log.extend(more);
        drop((opened, disk));
        for _ in 0..2 {
            let mut opened = open(&FileDisk::open(&dirs[0], &dirs[1]).unwrap()).unwrap();
            assert_eq!((&opened.log, opened.stored.promises), (&log, PROMISES));
            opened.verify_reads().unwrap();
            opened.journal.close().unwrap();
        }
        for dir in dirs {
            let files = fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
            for path in files.chain([dir]) {
                assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o77, 0, "{path:?}");
            }
        }
    }
}

#[test]
fn both_directories_are_locked_until_the_last_clone_goes() {
    let root = tempfile::tempdir().unwrap();
    let [data, log, other] = ["data", "log", "other"].map(|name| root.path().join(name));
    let clone = FileDisk::open(&data, &log).unwrap().clone();
    for (first, second, taken) in [(&data, &other, &data), (&other, &log, &log)] {
        let error = FileDisk::open(first, second).unwrap_err();
        assert_eq!(error.code(), ErrorCode::DirectoryLocked);
        assert!(error.to_string().contains(taken.to_str().unwrap()));
    }
    drop(clone);
    FileDisk::open(&data, &data.join("../data")).unwrap();
}

#[test]
fn zookeeper_data_is_refused_and_other_files_are_left_alone() {
    let root = tempfile::tempdir().unwrap();
    let (dir, theirs) = (root.path(), root.path().join("version-2/log.1"));
    fs::create_dir(dir.join("version-2")).unwrap();
    let foreign = ["myid", "journal-1", "snapshot-notes.new"].map(|name| dir.join(name));
    foreign.iter().for_each(|path| fs::write(path, "1").unwrap());
    fs::write(&theirs, "ZKLG").unwrap();
    let error = FileDisk::open(dir, dir).unwrap_err();
    assert!(error.code() == ErrorCode::BadConfig && error.to_string().contains("ZooKeeper's data"));
    let inside = dir.join("version-2");
    assert_eq!(FileDisk::open(&inside, &inside).unwrap_err().code(), ErrorCode::BadConfig);
    fs::remove_file(&theirs).unwrap();
    open(&FileDisk::open(dir, dir).unwrap()).unwrap();
    // Beside our own data, it is left alone.
    fs::write(&theirs, "ZKLG").unwrap();
    open(&FileDisk::open(dir, dir).unwrap()).unwrap();
    assert!(foreign.iter().chain([&theirs]).all(|path| path.exists()));

    let error = FileDisk::open(&foreign[0], dir).unwrap_err();
    assert!(error.code() == ErrorCode::Storage && error.to_string().contains("myid"));
}
