//! What a server says of its clients, and how `mgpipe status` finds the servers to ask.

use std::{fmt, fs, io};

use mgpipe_transport::os::Channel;
use serde::{Deserialize, Serialize};

use crate::address::runtime_folder;
use crate::{Address, HANDSHAKE_LIMIT, receive_exact, sockets};

/// Room for thousands of clients.
const LONGEST_BYTES: usize = 4 << 20;
/// Each server also listens on a socket with this prefix, in its user's runtime folder.
const SOCKET_PREFIX: &str = "server-";

/// One server and its clients. It displays as a table, and serialises as `mgpipe status --json` prints it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub(crate) process: u32,
    pub(crate) addresses: Vec<String>,
    pub(crate) max_clients: usize,
    pub(crate) clients: Vec<ClientStatus>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ClientStatus {
    /// The worker that serves it.
    pub process: u32,
    pub peer: String,
    pub program: String,
    pub backend: String,
    /// What confines the worker.
    pub sandbox: String,
    pub seconds: u64,
    pub frames: u64,
    pub frames_per_second: f64,
    /// The worker's resident memory.
    pub memory_bytes: u64,
    pub traffic_bytes: u64,
    pub traffic_bytes_per_second: u64,
}

impl Status {
    pub(crate) fn send(&self, channel: &dyn Channel) -> io::Result<()> {
        let text = serde_json::to_vec(self)?;
        channel.send(&[&(text.len() as u32).to_le_bytes()[..], &text].concat(), None)
    }

    pub(crate) fn receive(channel: &dyn Channel) -> io::Result<Self> {
        let mut length = [0; 4];
        receive_exact(channel, &mut length, HANDSHAKE_LIMIT)?;
        let mut text = vec![0; LONGEST_BYTES.min(u32::from_le_bytes(length) as usize)];
        receive_exact(channel, &mut text, HANDSHAKE_LIMIT)?;
        Ok(serde_json::from_slice(&text)?)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let printable = |text: &str| text.replace(char::is_control, " ");
        let (addresses, count) = (printable(&self.addresses.join(", ")), self.clients.len());
        write!(out, "{addresses} (process {}): {count} of {} clients", self.process, self.max_clients)?;
        let heading =
            ["PROCESS", "PROGRAM", "PEER", "BACK END", "TIME", "FPS", "MEMORY", "TRAFFIC", "IN ALL", "SANDBOX"];
        let clients = self.clients.iter().map(|client| {
            [
                client.process.to_string(),
                printable(&client.program),
                printable(&client.peer),
                printable(&client.backend),
                format!("{}:{:02}:{:02}", client.seconds / 3600, client.seconds / 60 % 60, client.seconds % 60),
                format!("{:.1}", client.frames_per_second),
                in_units(client.memory_bytes),
                in_units(client.traffic_bytes_per_second) + "/s",
                in_units(client.traffic_bytes),
                printable(&client.sandbox),
            ]
        });
        write_table(out, heading, clients)
    }
}

/// Writes lined-up rows under a heading, each on a new line. With no rows it writes nothing.
pub fn write_table<const N: usize>(
    out: &mut fmt::Formatter<'_>,
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    for row in rows.iter().filter(|_| rows.len() > 1) {
        let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column)));
        write!(out, "\n{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// A size as people read it, such as `1.5 GiB`.
pub fn in_units(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) as usize {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / (1u64 << (10 * power)) as f64, ["K", "M", "G", "T"][power - 1]),
    }
}

/// The address by which [`local_servers`] finds this process. Servers in two containers may share a process number.
pub fn own_address() -> io::Result<Address> {
    let name = blake3::Hash::from(crate::random_bytes()?).to_hex();
    Ok(Address::Unix(runtime_folder()?.join(format!("{SOCKET_PREFIX}{}", &name[..12]))))
}

/// An address for each server that this user is running on this machine. What killed ones left behind is removed.
pub fn local_servers() -> io::Result<Vec<Address>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(runtime_folder()?)? {
        let entry = entry?;
        let is_servers = entry.file_name().to_string_lossy().starts_with(SOCKET_PREFIX);
        if is_servers && sockets::remove_if_stale(&entry.path()).is_err() {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths.into_iter().map(Address::Unix).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_lines_up_and_keeps_escapes_off_the_terminal() {
        let client = ClientStatus {
            process: 77,
            peer: "10.0.0.2:5000".into(),
            program: "gears\x1b[2J".into(),
            backend: "gles".into(),
            sandbox: "seccomp only".into(),
            seconds: 3725,
            frames_per_second: 59.94,
            memory_bytes: 90 << 20,
            traffic_bytes: 3 << 29,
            traffic_bytes_per_second: 512,
            ..ClientStatus::default()
        };
        let status = Status { process: 70, addresses: vec!["unix:/s".into()], max_clients: 64, clients: vec![client] };
        let lines = [
            "unix:/s (process 70): 1 of 64 clients",
            "PROCESS  PROGRAM    PEER           BACK END  TIME     FPS   MEMORY    TRAFFIC  IN ALL   SANDBOX",
            "77       gears [2J  10.0.0.2:5000  gles      1:02:05  59.9  90.0 MiB  512 B/s  1.5 GiB  seccomp only",
        ];
        assert_eq!(status.to_string(), lines.join("\n"));
    }
}
