//! What a listening server reads before it knows who is calling: the answer at the gate, then Noise's handshake.

use super::channel::Script;
use crate::choices::Choices;
use mgpipe_remote::{
    Peer, Role, Token,
    gate::{Answer, Caller, MAGIC, Purpose},
    secure,
};
use mgpipe_transport::os::Channel;
use std::{io::Write, net::Ipv4Addr, os::unix::net::UnixStream, sync::mpsc};
use zerocopy::{IntoBytes, transmute};

const NONCE: [u8; 32] = [7; 32];
const GREETING: &[u8] = b"only the two ends may read or write this";

fn token(byte: u8) -> Token {
    transmute!([byte; 32])
}

/// The answers that let a caller in, after the choice of sending each whole.
pub fn answers() -> Vec<Vec<u8>> {
    let proof = token(1).proof(&NONCE).into();
    let answer = |purpose| [&[0], Answer { magic: MAGIC, purpose, proof }.as_bytes()].concat();
    [Purpose::Render, Purpose::Knock, Purpose::Status].map(answer).into()
}

/// However a caller's bytes are cut up, the gate lets it in only if they are a whole answer with the right proof.
pub fn answer(input: &[u8]) {
    let (mut input, mut sent) = (Choices(input), Vec::<u8>::new());
    let piece_bytes = 64 - input.below(64);
    let (mut near, far) = UnixStream::pair().unwrap();
    let mut caller = Caller::challenge(far.into(), Peer::Network((Ipv4Addr::LOCALHOST, 0).into()), NONCE);
    for piece in input.0.chunks(piece_bytes) {
        near.write_all(piece).unwrap();
        sent.extend(piece);
        if !caller.expects_more() {
            break;
        }
    }
    let is_let_in = caller.answer().is_some_and(|answer| caller.proves(&answer, &token(1)));
    assert_eq!(is_let_in, answers().iter().any(|answer| answer[1..] == sent));
}

/// A client and a server that have met, each with its peer's script.
fn meet(tokens: [Token; 2]) -> Option<[(Box<dyn Channel>, Script); 2]> {
    let (server_says, client_says, (met, server)) = (Script::default(), Script::default(), mpsc::channel());
    let scripts = [server_says.clone(), client_says.clone()];
    server_says.on_silence(move || {
        let [server_says, client_says] = scripts;
        client_says.say(&server_says.take_heard(), None);
        met.send(secure(Box::new(client_says.clone()), &tokens[1], Role::Server)).unwrap();
        server_says.say(&client_says.take_heard(), None);
    });
    let client = secure(Box::new(server_says.clone()), &tokens[0], Role::Client);
    let server = server.recv().unwrap();
    assert_eq!(client.is_ok(), server.is_ok());
    Some([(client.ok()?, server_says), (server.ok()?, client_says)])
}

/// No bytes pass for a handshake without the token. After a true one, nothing arrives but what was sent, in order.
pub fn noise(input: &[u8]) {
    let choices = &mut Choices(input);
    match choices.number(1) {
        1 => assert!(secure(Box::new(Script::saying(choices.0)), &token(1), Role::Client).is_err()),
        2 => assert!(meet([token(2), token(1)]).is_none()),
        way @ (3 | 4) => {
            let mut ends = meet([token(1); 2]).expect("ends with one token meet");
            ends.rotate_left(way as usize - 3);
            meddle(ends, choices);
        }
        _ => assert!(secure(Box::new(Script::saying(choices.0)), &token(1), Role::Server).is_err()),
    }
}

fn meddle([(sender, wire), (receiver, meddler)]: [(Box<dyn Channel>, Script); 2], choices: &mut Choices) {
    let (mut sent, mut sealed, mut is_honest) = (Vec::new(), Vec::new(), true);
    while !choices.is_spent() {
        let (way, length) = (choices.below(5), choices.below(GREETING.len()));
        if way < 3 {
            sender.send(&GREETING[..=length], None).unwrap();
            sent.extend(&GREETING[..=length]);
            sealed = wire.take_heard();
        }
        is_honest &= way == 0;
        let place = choices.below(sealed.len());
        match way {
            1 => sealed[place] ^= choices.number(1) as u8,
            2 => continue,
            3 => sealed = choices.bytes(length).to_vec(),
            // It goes as it is, or for a second time.
            _ => {}
        }
        sealed.chunks(place + 1).for_each(|piece| meddler.say(piece, None));
    }
    let (mut received, mut buffer) = (Vec::new(), [0; 24]);
    while let Ok(count @ 1..) = receiver.receive(&mut buffer, &mut Vec::new(), None) {
        received.extend_from_slice(&buffer[..count]);
    }
    assert!(if is_honest { sent == received } else { sent.starts_with(&received) });
}

/// A stranger's first message, a plain packet, and a short session each way.
pub fn noise_seeds() -> Vec<Vec<u8>> {
    let listener = Script::default();
    let _ = secure(Box::new(listener.clone()), &token(2), Role::Client);
    let (stranger, plain) = (listener.take_heard(), super::stream::plain(&[]));
    let session = [&[0, 9, 4, 0, 30, 40, 3, 39, 40][..], &plain[..39]].concat();
    let inputs = [(0, &stranger), (1, &stranger), (0, &plain), (1, &plain), (2, &plain), (3, &session), (4, &session)];
    inputs.map(|(way, bytes)| [&[way], &bytes[..]].concat()).into()
}
