//! The client's way to a listening server.

use std::io;
use std::net::{TcpStream, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use mgpipe_posix::Socket;
use mgpipe_transport::VERSIONS;
use mgpipe_transport::os::Channel;
use zerocopy::{FromZeros, IntoBytes, TryFromBytes};

use crate::gate::{Answer, Challenge, MAGIC, Purpose, Verdict};
use crate::secure::{Role, secure};
use crate::token::Token;
use crate::{Address, HANDSHAKE_LIMIT, Status, receive_exact};

/// A server, and what it takes to be let in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remote {
    /// Where it listens.
    pub address: Address,
    /// A copy of its token file, which TCP needs.
    pub token_file: Option<PathBuf>,
}

/// Why a server could not be reached: one line, with the remedy.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum DialError {
    #[error("no server answers at {0} ({1}); start one with `mgpipe serve --listen {0}`")]
    Missing(Address, io::Error),
    #[error("{0} needs a token; name a copy of the server's token file with --token-file")]
    NoToken(Address),
    #[error("cannot read the token file {path}: {1}; copy it from the server", path = .0.display())]
    TokenFile(PathBuf, io::Error),
    #[error("the server at {0} refused the token; copy the server's token file again and name it with --token-file")]
    WrongToken(Address),
    #[error("the server at {0} does not admit this user; start it with `--allow-user {user}`", user = crate::own_user())]
    WrongUser(Address),
    #[error("the server at {0} is full; close another client, or start it with a higher --max-clients")]
    Full(Address),
    #[error(
        "the server at {0} speaks protocol versions {1} to {2}, and this client {oldest} to {newest}; \
         install the same release of mgpipe at both ends",
        oldest = VERSIONS.start(),
        newest = VERSIONS.end()
    )]
    Version(Address, u32, u32),
    #[error(
        "the server at {0} does not encrypt, which TCP requires; start it with `--listen tcp://HOST:PORT \
         --token-file FILE`, and point any relay at that port, not at a Unix socket"
    )]
    Unencrypted(Address),
    #[error("what listens at {0} does not answer as an mgpipe server does ({1}); check the address")]
    Stranger(Address, io::Error),
}

impl Remote {
    /// Connects, for [`mgpipe_shell::link::connect`].
    pub fn dial(&self) -> Result<Box<dyn Channel>, DialError> {
        self.enter(Purpose::Render)
    }

    /// Finds out whether [`dial`](Self::dial) would be let in, at no cost to the server.
    pub fn knock(&self) -> Result<(), DialError> {
        self.enter(Purpose::Knock).map(drop)
    }

    /// Asks the server about its clients.
    pub fn status(&self) -> Result<Status, DialError> {
        Status::receive(&*self.enter(Purpose::Status)?).map_err(|error| self.stranger(error))
    }

    fn enter(&self, purpose: Purpose) -> Result<Box<dyn Channel>, DialError> {
        let address = || self.address.clone();
        let socket = self.open().map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => DialError::WrongUser(address()),
            _ => DialError::Missing(address(), error),
        })?;
        let challenge = read_challenge(&socket).map_err(|error| self.stranger(error))?;
        let [oldest, newest] = challenge.versions.map(u32::from);
        if oldest > *VERSIONS.end() || newest < *VERSIONS.start() {
            return Err(DialError::Version(address(), oldest, newest));
        }
        let needs_token = challenge.needs_token != 0;
        if !needs_token && matches!(self.address, Address::Tcp(..)) {
            return Err(DialError::Unencrypted(address()));
        }
        let token = needs_token.then(|| self.token()).transpose()?;
        let proof = token.map(|token| token.proof(&challenge.nonce).into()).unwrap_or_default();

        match ask(&socket, &Answer { magic: MAGIC, purpose, proof }).map_err(|error| self.stranger(error))? {
            Verdict::WrongToken => Err(DialError::WrongToken(address())),
            Verdict::WrongUser => Err(DialError::WrongUser(address())),
            Verdict::Full => Err(DialError::Full(address())),
            Verdict::Enter => match token.filter(|_| purpose != Purpose::Knock) {
                Some(token) => secure(Box::new(socket), &token, Role::Client).map_err(|error| self.stranger(error)),
                None => Ok(Box::new(socket)),
            },
        }
    }

    fn open(&self) -> io::Result<Socket> {
        let (host, port) = match &self.address {
            Address::Unix(path) => return Ok(UnixStream::connect(path)?.into()),
            Address::Tcp(host, port) => (host.as_str(), *port),
        };
        let mut failure = io::Error::other("the host has no address");
        for candidate in (host, port).to_socket_addrs()? {
            match TcpStream::connect_timeout(&candidate, HANDSHAKE_LIMIT) {
                Ok(stream) => return stream.set_nodelay(true).map(|()| stream.into()),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn token(&self) -> Result<Token, DialError> {
        let path = self.token_file.as_ref().ok_or_else(|| DialError::NoToken(self.address.clone()))?;
        Token::read(path).map_err(|error| DialError::TokenFile(path.clone(), error))
    }

    fn stranger(&self, error: io::Error) -> DialError {
        DialError::Stranger(self.address.clone(), error)
    }
}

fn read_challenge(socket: &Socket) -> io::Result<Challenge> {
    let mut challenge = Challenge::new_zeroed();
    let (magic, rest) = challenge.as_mut_bytes().split_at_mut(MAGIC.len());
    receive_exact(socket, magic, 2 * HANDSHAKE_LIMIT)?;
    if magic != MAGIC {
        return Err(io::Error::other("it speaks another protocol"));
    }
    receive_exact(socket, rest, HANDSHAKE_LIMIT)?;
    Ok(challenge)
}

fn ask(socket: &Socket, answer: &Answer) -> io::Result<Verdict> {
    socket.send(answer.as_bytes(), None)?;
    let mut verdict = [0];
    receive_exact(socket, &mut verdict, 2 * HANDSHAKE_LIMIT)?;
    Verdict::try_read_from_bytes(&verdict).map_err(|_| io::Error::other("its verdict is unknown"))
}
