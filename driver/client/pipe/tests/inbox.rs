//! The inbox, fed by honest and hostile servers.

use mgpipe_core::{
    Bulk, Handle,
    events::{Events, Lost, QueryResult, Refusal, Refused, Reply, ReplyFailed},
};
use mgpipe_pipe::{BadEvent, Inbox};

fn bulk(bytes: &[u8]) -> Bulk<'_> {
    bytes.into()
}

#[test]
fn replies_are_put_together_each_in_its_own_slot() {
    let mut inbox = &Inbox::default();
    let (first, second) = (inbox.expect_reply(4), inbox.expect_reply(1));
    inbox.reply(&Reply { reply: first.slot(), offset: 0 }, bulk(b"ab")).unwrap();
    inbox.reply_failed(&ReplyFailed { reply: second.slot() }).unwrap();
    assert!(!inbox.is_answered(&first) && inbox.is_answered(&second));
    inbox.reply(&Reply { reply: first.slot(), offset: 2 }, bulk(b"cd")).unwrap();
    assert_eq!(inbox.take_reply(first), Some(b"abcd".to_vec()));
    assert_eq!(inbox.take_reply(second), None);
}

#[test]
fn a_reply_that_was_not_asked_for_is_refused() {
    let mut inbox = &Inbox::default();
    let pending = inbox.expect_reply(2);
    for (reply, offset, bytes) in [(pending.slot(), 0, &b"abc"[..]), (pending.slot(), 1, b"a"), (9, 0, b"a")] {
        assert_eq!(inbox.reply(&Reply { reply, offset }, bulk(bytes)), Err(BadEvent(reply)));
    }
}

#[test]
fn the_result_of_a_querys_earlier_run_is_ignored() {
    let (mut inbox, query) = (&Inbox::default(), Handle::new(0, 1));
    let tickets = [inbox.expect_query(query), inbox.expect_query(query)];
    for (ticket, expected) in tickets.into_iter().zip([None, Some(7)]) {
        inbox.query_result(&QueryResult { query, value: 7, ticket, ..Default::default() }).unwrap();
        assert_eq!(inbox.query_value(query), expected);
    }
}

#[test]
fn a_flood_of_declines_is_bounded_and_hides_no_lack_of_memory() {
    let mut inbox = &Inbox::default();
    for refusal in [Refusal::Declined; 10_000].into_iter().chain([Refusal::OutOfMemory]) {
        inbox.refused(&Refused { refusal }, bulk(b"why")).unwrap();
    }
    let notices: Vec<_> = std::iter::from_fn(|| inbox.take_notice()).collect();
    assert!(notices.len() < 1000);
    assert_eq!(notices.last().unwrap().refusal, Refusal::OutOfMemory);
}

#[test]
fn the_first_reason_for_a_loss_is_kept_as_one_printable_line() {
    let mut inbox = &Inbox::default();
    for reason in [&b"bad\n\x1b[2Jrecord\xff"[..], b"hang-up"] {
        inbox.lost(&Lost { by_fault: true }, bulk(reason)).unwrap();
    }
    assert!(inbox.is_lost());
    assert_eq!(inbox.loss().unwrap().reason, "bad  [2Jrecord\u{fffd}");
}
