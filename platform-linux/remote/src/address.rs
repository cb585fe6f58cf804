//! Where a server listens.

use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;
use std::str::FromStr;
use std::{env, fmt, fs, io};

/// `unix:PATH` or `tcp://HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A socket in the file system.
    Unix(PathBuf),
    /// A host's name or number, and a port.
    Tcp(String, u16),
}

impl Address {
    /// Where a server listens when it is given no address: a socket in a folder that is private to this user.
    pub fn users_own() -> io::Result<Self> {
        Ok(Self::Unix(runtime_folder()?.join("socket")))
    }

    /// The name of the topology that this address gives.
    pub fn topology(&self) -> &'static str {
        match self {
            Self::Unix(_) => "unix",
            Self::Tcp(..) => "tcp",
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let forms = || "an address is unix:PATH or tcp://HOST:PORT".to_owned();
        let (scheme, rest) = text.trim().split_once(':').ok_or_else(forms)?;
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        match scheme.to_ascii_lowercase().as_str() {
            "unix" if !rest.is_empty() => Ok(Self::Unix(rest.into())),
            "tcp" => {
                let parts = rest.trim_end_matches('/').rsplit_once(':').filter(|(host, _)| !host.is_empty());
                let (host, port) = parts.ok_or("a TCP address needs a host and a port, as in tcp://127.0.0.1:7411")?;
                let port = port.parse().map_err(|_| format!("{port:?} is not a port number"))?;
                Ok(Self::Tcp(host.trim_matches(['[', ']']).into(), port))
            }
            _ => Err(forms()),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(out, "unix:{}", path.display()),
            Self::Tcp(host, port) if host.contains(':') => write!(out, "tcp://[{host}]:{port}"),
            Self::Tcp(host, port) => write!(out, "tcp://{host}:{port}"),
        }
    }
}

/// This user's folder for sockets, which is made if it is missing.
pub fn runtime_folder() -> io::Result<PathBuf> {
    let user = crate::own_user();
    let folder = match env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|folder| folder.is_dir()) {
        Some(folder) => folder.join("mgpipe"),
        None => env::temp_dir().join(format!("mgpipe-{user}")),
    };
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    // Anyone could have made this name in a shared folder first.
    let found = fs::symlink_metadata(&folder)?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("{} is not a folder that only this user can change", folder.display())));
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_spellings_are_read() {
        for (text, address) in [
            ("unix:/run/my socket", "unix:/run/my socket"),
            ("unix:///run/socket", "unix:/run/socket"),
            (" UNIX:socket\r\n", "unix:socket"),
            ("tcp://gpu.example:7411/", "tcp://gpu.example:7411"),
            ("TCP:[::1]:0", "tcp://[::1]:0"),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), address);
        }
    }

    #[test]
    fn a_bad_address_is_told_what_is_wrong() {
        for (text, hint) in [
            ("/run/socket", "unix:PATH"),
            ("unix:", "unix:PATH"),
            ("http://host:80", "unix:PATH"),
            ("tcp://host", "a host and a port"),
            ("tcp://:7411", "a host and a port"),
            ("tcp://host:70000", "not a port"),
        ] {
            assert!(text.parse::<Address>().unwrap_err().contains(hint), "{text}");
        }
    }
}
