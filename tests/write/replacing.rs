//! Whatever happens while a path is being written, the file that was there stays whole.

use std::fs;
use std::path::Path;

use lath::{Batch, Column, ErrorKind, Reader, Writer};

use crate::{Scratch, single, uncompressed};

fn many_rows() -> Batch {
    single((0..100_000).collect::<Column>())
}

fn values(path: impl AsRef<Path>) -> Vec<i32> {
    Reader::open(path).unwrap().read_column("a").unwrap()
}

/// A directory with a file that holds 1 and 2.
fn with_old_file() -> Scratch {
    let scratch = Scratch::new();
    lath::write(scratch.file(), single([1, 2])).unwrap();
    scratch
}

fn start(path: impl AsRef<Path>, append: bool) -> Writer {
    let settings = uncompressed(&single([1])).row_group_rows(10_000);
    if append {
        settings.append(path)
    } else {
        settings.create(path)
    }
    .unwrap()
}

#[test]
fn a_writer_that_is_dropped_leaves_no_trace() {
    let scratch = with_old_file();
    for (path, append) in [
        (scratch.file(), false),
        (scratch.file(), true),
        (scratch.0.join("new.parquet"), false),
    ] {
        let mut writer = start(path, append);
        writer.write(&many_rows()).unwrap();
        assert!(writer.bytes_written() > 100_000);
        assert!(
            scratch.names()[0].starts_with('.'),
            "tools that list a directory pass over hidden files"
        );
        drop(writer);
        assert_eq!(
            (scratch.names(), values(scratch.file())),
            (vec!["table.parquet".to_owned()], vec![1, 2])
        );
    }
}

#[test]
fn the_input_may_be_the_output() {
    let scratch = Scratch::new();
    lath::write(scratch.file(), many_rows()).unwrap();
    for append in [false, true] {
        let (input, mut writer) = (
            Reader::open(scratch.file()).unwrap(),
            start(scratch.file(), append),
        );
        input
            .scan()
            .build()
            .unwrap()
            .for_each(|batch| writer.write(&batch.unwrap()).unwrap());
        writer.finish().unwrap();
    }
    assert!(
        values(scratch.file())
            .into_iter()
            .eq((0..100_000).chain(0..100_000))
    );
}

#[test]
fn a_path_that_cannot_be_written_is_named_in_the_error() {
    let scratch = Scratch::new();
    for path in [scratch.0.join("missing/table.parquet"), scratch.0.clone()] {
        let error = lath::write(&path, single([1])).unwrap_err();
        assert_eq!(
            (error.kind(), error.place().file.as_deref()),
            (ErrorKind::Io, path.to_str())
        );
    }
    assert!(scratch.names().is_empty());
}

#[test]
fn the_longest_name_that_a_file_system_allows_works() {
    let scratch = Scratch::new();
    let path = scratch.0.join("語".repeat(85));
    lath::write(&path, single([1])).unwrap();
    assert_eq!(values(path), [1]);
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader};
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    use std::process::{Command, Stdio};

    use super::*;

    /// Runs the calling test again in a process of its own, after `setup`. There, `child_task` says what to write.
    fn again(setup: &str, path: &Path, append: bool) -> Command {
        let mut command = crate::support::this_test_again(setup);
        command
            .env("LATH_TEST_PATH", path)
            .env("LATH_TEST_APPEND", append.to_string());
        command
    }

    fn child_task() -> Option<Writer> {
        std::env::var_os("LATH_TEST_PATH")
            .map(|path| start(path, std::env::var("LATH_TEST_APPEND").unwrap() == "true"))
    }

    #[test]
    fn a_kill_leaves_the_old_file_whole_and_unlocked() {
        if let Some(mut writer) = child_task() {
            writer.write(&many_rows()).unwrap();
            println!("half way");
            return drop(std::io::stdin().read_line(&mut String::new()));
        }
        let scratch = with_old_file();
        for append in [false, true] {
            let mut command = again("", &scratch.file(), append);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            assert!(
                BufReader::new(child.stdout.as_mut().unwrap())
                    .lines()
                    .any(|line| line.unwrap().ends_with("half way"))
            );
            child.kill().unwrap();
            assert!(!child.wait().unwrap().success());
            assert_eq!(values(scratch.file()), [1, 2]);
        }
        start(scratch.file(), true).finish().unwrap();
    }

    #[test]
    fn running_out_of_room_leaves_the_old_file_whole() {
        if let Some(mut writer) = child_task() {
            let error = writer.write(&many_rows()).unwrap_err();
            assert!(writer.finish().is_err());
            return println!("{:?}", error.io_error().unwrap().kind());
        }
        let scratch = with_old_file();
        for append in [false, true] {
            let limit = "trap '' XFSZ; ulimit -f 100;";
            let output = again(limit, &scratch.file(), append).output().unwrap();
            assert!(
                output.status.success()
                    && String::from_utf8_lossy(&output.stdout).contains("FileTooLarge"),
                "{output:?}"
            );
            assert_eq!(
                (scratch.names(), values(scratch.file())),
                (vec!["table.parquet".to_owned()], vec![1, 2])
            );
        }
    }

    #[test]
    fn a_replaced_file_keeps_its_permissions_also_while_it_is_written() {
        let scratch = with_old_file();
        let mode = |name: &str| {
            fs::metadata(scratch.0.join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o7777
        };
        for (kept, append) in [(0o600, false), (0o664, false), (0o640, true)] {
            fs::set_permissions(scratch.file(), fs::Permissions::from_mode(kept)).unwrap();
            let writer = start(scratch.file(), append);
            assert_eq!(mode(&scratch.names()[0]), kept);
            writer.finish().unwrap();
            assert_eq!(mode("table.parquet"), kept);
        }
        fs::write(scratch.0.join("ordinary"), "").unwrap();
        start(scratch.0.join("new"), false).finish().unwrap();
        assert_eq!(mode("new"), mode("ordinary"));
    }

    #[test]
    fn symbolic_links_are_written_through_even_to_a_file_that_is_not_there_yet() {
        let scratch = Scratch::new();
        fs::create_dir(scratch.0.join("links")).unwrap();
        symlink("../table.parquet", scratch.0.join("links/first")).unwrap();
        symlink("first", scratch.0.join("links/second")).unwrap();
        for (value, append, expected) in
            [(1, false, &[1][..]), (2, false, &[2]), (3, true, &[2, 3])]
        {
            let mut writer = start(scratch.0.join("links/second"), append);
            writer.write(&single([value])).unwrap();
            writer.finish().unwrap();
            assert_eq!(values(scratch.file()), expected);
            assert!(
                scratch.0.join("links/second").is_symlink()
                    && scratch.0.join("links/first").is_symlink()
            );
        }
    }

    #[test]
    fn a_pipe_is_written_into_and_not_replaced() {
        let scratch = Scratch::new();
        assert!(
            Command::new("mkfifo")
                .arg(scratch.file())
                .status()
                .unwrap()
                .success()
        );
        let bytes = std::thread::scope(|scope| {
            scope.spawn(|| lath::write(scratch.file(), single([1])).unwrap());
            fs::read(scratch.file()).unwrap()
        });
        assert_eq!(crate::read_back(&bytes), single([1]));
        assert!(fs::metadata(scratch.file()).unwrap().file_type().is_fifo());
        assert!(uncompressed(&single([1])).append(scratch.file()).is_err());
    }

    #[test]
    fn a_descriptor_is_written_into_and_not_replaced() {
        use std::io::Read;
        let scratch = Scratch::new();
        let mut open = fs::File::create_new(scratch.file()).unwrap();
        lath::write(
            format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open)),
            single([1]),
        )
        .unwrap();
        let mut bytes = Vec::new();
        std::io::Seek::rewind(&mut open)
            .and_then(|()| open.read_to_end(&mut bytes))
            .unwrap();
        assert_eq!(crate::read_back(&bytes), single([1]));
    }
}
