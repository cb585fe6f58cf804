//! The secret that a TCP server shares with its clients.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// A file longer than this is not a token.
const LONGEST: usize = 4096;
/// Someone who records a handshake can try guesses at leisure, so a shorter token draws a warning.
const SHORTEST_SAFE: usize = 20;

/// A key derived from a token file. The file's own text never leaves the process that read it.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(transparent)]
pub struct Token([u8; 32]);

impl Token {
    pub fn read(path: &Path) -> io::Result<Self> {
        Ok(Self::derive(&read_text(path)?))
    }

    /// Reads a server's token. If the file is missing, it is made first, for its owner's eyes only.
    pub fn read_or_create(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        match File::options().write(true).create_new(true).mode(0o600).open(path) {
            Ok(mut file) => {
                let digits = blake3::Hash::from(crate::random_bytes()?);
                file.write_all(format!("{digits}\n").as_bytes())?;
                tracing::warn!("made a new token in {}; clients need a copy", path.display());
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
        let text = read_text(path)?;
        if fs::metadata(path)?.mode() & 0o077 != 0 {
            tracing::warn!("other users can read {}; run chmod 600 on it", path.display());
        }
        if text.len() < SHORTEST_SAFE {
            tracing::warn!("the token in {} could be guessed; delete the file to get a strong one", path.display());
        }
        Ok(Self::derive(&text))
    }

    fn derive(text: &[u8]) -> Self {
        Self(blake3::derive_key("mgpipe token, version 1", text))
    }

    /// Shows that the token is known, for this challenge alone. Comparing two proofs takes constant time.
    pub fn proof(&self, challenge: &[u8; 32]) -> blake3::Hash {
        blake3::keyed_hash(&blake3::derive_key("mgpipe gate, version 1", &self.0), challenge)
    }

    pub fn channel_key(&self) -> [u8; 32] {
        blake3::derive_key("mgpipe channel, version 1", &self.0)
    }
}

/// The file's bytes, without what an editor adds around them.
fn read_text(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(LONGEST as u64 + 1).read_to_end(&mut bytes)?;
    match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii() {
        _ if bytes.len() > LONGEST => Err(io::Error::other(format!("it is longer than {LONGEST} bytes"))),
        [] => Err(io::Error::other("it is empty")),
        text => Ok(text.to_vec()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_token_is_private_and_survives_an_editor() {
        let folder = tempfile::tempdir().unwrap();
        let [made, copy, other] = ["new/made", "copy", "other"].map(|name| folder.path().join(name));
        let token = Token::read_or_create(&made).unwrap();
        assert_eq!(fs::metadata(&made).unwrap().mode() & 0o777, 0o600);
        assert_eq!(Token::read_or_create(&made).unwrap().0, token.0);
        assert_ne!(Token::read_or_create(&other).unwrap().0, token.0);

        fs::write(&copy, format!("\u{feff} {}\r\n", fs::read_to_string(&made).unwrap().trim())).unwrap();
        assert_eq!(Token::read(&copy).unwrap().0, token.0);
        fs::write(&copy, "\n").unwrap();
        assert_eq!(Token::read(&copy).err().unwrap().to_string(), "it is empty");
    }
}
