//! A capture's files: one for each connection, named `FILE`, `FILE.2`, `FILE.3` and so on.

use crate::format::MAGIC;
use std::{
    fs::{self, File, TryLockError},
    io::{self, Read},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

fn numbered(path: &Path, number: u32) -> PathBuf {
    if number == 1 { path.into() } else { path.with_added_extension(number.to_string()) }
}

/// Whether a connection has this file for its own. Otherwise it is locked for this one, until it is closed.
fn is_taken(file: &File) -> bool {
    matches!(file.try_lock(), Err(TryLockError::WouldBlock))
}

/// Whether a running program is writing a capture to this regular file.
pub fn is_being_written(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| is_taken(&file))
}

/// Takes the first of the files that is empty and that nobody else is writing.
pub fn claim(path: &Path) -> io::Result<(File, PathBuf)> {
    for number in 1.. {
        let path = numbered(path, number);
        let kind = fs::metadata(&path).map(|file| file.file_type());
        match mgpipe_files::append_to(&path) {
            // Such as /dev/null, which has room for everyone.
            Ok(file) if kind.as_ref().is_ok_and(|kind| kind.is_char_device()) => return Ok((file, path)),
            Ok(file) if !is_taken(&file) && file.metadata()?.len() == 0 => return Ok((file, path)),
            Ok(_) => {}
            // Another user's capture, or a pipe whose reader left with an earlier connection.
            Err(_) if kind.is_ok_and(|kind| kind.is_file() || kind.is_fifo()) && number == 1 => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("all of its numbered files are taken"))
}

/// The files that hold the connections after the one in `path`, in order, each with its number.
pub fn later_files(path: &Path) -> Vec<(u32, PathBuf)> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let is_capture = |path: &Path| {
        let mut start = [0; MAGIC.len()];
        path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
    };
    let later = |entry: fs::DirEntry| {
        let number = entry.path().extension()?.to_str()?.parse().ok().filter(|&number| number > 1)?;
        let path = numbered(path, number);
        (path.file_name() == Some(&entry.file_name()) && is_capture(&path)).then_some((number, path))
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(later).collect();
    files.sort();
    files
}
