//! The two ends of a ring.

use std::ffi::c_void;
use std::ptr;

use mgpipe_ring::{Consumer, Producer, Region};

use crate::{MgpipeStatus, status};

/// The writing end of a ring. One thread uses it at a time.
#[repr(C)]
pub struct MgpipeProducer {
    opaque: [u64; 16],
}

/// The reading end of a ring. One thread uses it at a time.
#[repr(C)]
pub struct MgpipeConsumer {
    opaque: [u64; 16],
}

/// A popped record.
#[repr(C)]
pub struct MgpipeRecord {
    /// The word that the producer gave.
    pub tag: u32,
    /// The payload's length, padding included.
    pub length: usize,
    /// The payload, until the next release. A hostile producer can still change it: copy, check the copy, use the copy.
    pub payload: *const c_void,
}

/// What an [`MgpipeProducer`] holds.
struct Writer {
    producer: Producer<'static>,
    /// The tag and padded length of the record that is reserved.
    reserved: Option<(u32, usize)>,
}

const _: () = assert!(size_of::<Writer>() <= size_of::<MgpipeProducer>() && align_of::<Writer>() <= align_of::<u64>());
const _: () =
    assert!(size_of::<Consumer>() <= size_of::<MgpipeConsumer>() && align_of::<Consumer>() <= align_of::<u64>());

/// The bytes of memory that a ring needs to hold `capacity` bytes of records: a power of two from 16 bytes to 1 GiB.
#[unsafe(no_mangle)]
pub extern "C" fn mgpipe_ring_size(capacity: usize) -> usize {
    mgpipe_ring::ring_size(capacity)
}

/// Takes the writing end of the ring in `memory`, which began as zeros.
///
/// # Safety
/// The `size` bytes at `memory` outlive the producer, and are used for nothing but this ring.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_producer_init(
    producer: *mut MgpipeProducer,
    memory: *mut c_void,
    size: usize,
) -> MgpipeStatus {
    // SAFETY: the caller vouches for the memory, and `producer` has room for a `Writer`.
    status(unsafe {
        let end = Producer::new(Region::from_raw_parts(memory.cast(), size));
        end.map(|end| producer.cast::<Writer>().write(Writer { producer: end, reserved: None }))
    })
}

/// Sets aside a record, and points `payload` at its `length` bytes. Reserving again without a commit abandons it.
///
/// # Safety
/// `producer` has been initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_producer_reserve(
    producer: *mut MgpipeProducer,
    tag: u32,
    length: usize,
    payload: &mut *mut c_void,
) -> MgpipeStatus {
    // SAFETY: an initialised producer holds a `Writer`.
    let Writer { producer, reserved } = unsafe { &mut *producer.cast() };
    *reserved = None;
    status(producer.reserve(tag, length).map(|mut reservation| {
        *payload = reservation.payload().as_ptr().cast();
        *reserved = Some((tag, length.next_multiple_of(8)));
    }))
}

/// Adds the reserved record, if there is one, to the next batch.
///
/// # Safety
/// `producer` has been initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_producer_commit(producer: *mut MgpipeProducer) {
    // SAFETY: an initialised producer holds a `Writer`.
    let Writer { producer, reserved } = unsafe { &mut *producer.cast() };
    // Reserving the padded length again finds the same place, and leaves its payload as it is.
    if let Some(Ok(reservation)) = reserved.take().map(|(tag, length)| producer.reserve(tag, length)) {
        reservation.commit();
    }
}

/// Shows the consumer every committed record, and says whether any was new. If so, ring its doorbell.
///
/// # Safety
/// `producer` has been initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_producer_publish(producer: *mut MgpipeProducer) -> bool {
    // SAFETY: an initialised producer holds a `Writer`.
    unsafe { &mut *producer.cast::<Writer>() }.producer.publish()
}

/// Publishes, and tells the consumer that nothing follows. Ring its doorbell afterwards.
///
/// # Safety
/// `producer` has been initialised, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_producer_close(producer: *mut MgpipeProducer) {
    // SAFETY: an initialised producer holds a `Writer`, which the caller gives up.
    unsafe { ptr::read(producer.cast::<Writer>()) }.producer.close();
}

/// Takes the reading end of the ring in `memory`, which began as zeros.
///
/// # Safety
/// The `size` bytes at `memory` outlive the consumer, and are used for nothing but this ring.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_consumer_init(
    consumer: *mut MgpipeConsumer,
    memory: *mut c_void,
    size: usize,
) -> MgpipeStatus {
    // SAFETY: the caller vouches for the memory, and `consumer` has room for a `Consumer`.
    status(unsafe {
        Consumer::new(Region::from_raw_parts(memory.cast(), size)).map(|end| consumer.cast::<Consumer>().write(end))
    })
}

/// Describes the next published record in `record`.
///
/// # Safety
/// `consumer` has been initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_consumer_pop(consumer: *mut MgpipeConsumer, record: *mut MgpipeRecord) -> MgpipeStatus {
    // SAFETY: an initialised consumer holds a `Consumer`.
    match unsafe { &mut *consumer.cast::<Consumer>() }.pop() {
        Ok(Some(next)) => {
            let payload = next.payload().as_ptr().cast_const().cast();
            // SAFETY: the caller gives room for a record.
            unsafe { record.write(MgpipeRecord { tag: next.tag(), length: next.payload_len(), payload }) };
            MgpipeStatus::Ok
        }
        Ok(None) => MgpipeStatus::Empty,
        Err(error) => error.into(),
    }
}

/// Gives back the space of every popped record, and says whether there was any. If so, ring the producer's doorbell.
///
/// # Safety
/// `consumer` has been initialised.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_consumer_release(consumer: *mut MgpipeConsumer) -> bool {
    // SAFETY: an initialised consumer holds a `Consumer`.
    unsafe { &mut *consumer.cast::<Consumer>() }.release()
}

/// Tells the producer that no more room will come. Ring its doorbell afterwards.
///
/// # Safety
/// `consumer` has been initialised, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn mgpipe_consumer_close(consumer: *mut MgpipeConsumer) {
    // SAFETY: an initialised consumer holds a `Consumer`, which the caller gives up.
    unsafe { ptr::read(consumer.cast::<Consumer>()) }.close();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_filled_in_place_arrives_whole() {
        let mut memory = [0u64; mgpipe_ring::ring_size(64) / 8];
        let (size, memory) = (size_of_val(&memory), memory.as_mut_ptr().cast());
        let (producer, consumer) = (&mut MgpipeProducer { opaque: [0; _] }, &mut MgpipeConsumer { opaque: [0; _] });
        let (mut payload, mut record) = (ptr::null_mut(), MgpipeRecord { tag: 0, length: 0, payload: ptr::null() });
        // SAFETY: the calls are made in the order that they ask for, on memory that outlives them.
        unsafe {
            assert_eq!(mgpipe_producer_init(producer, memory, size - 8), MgpipeStatus::Layout);
            assert_eq!(mgpipe_producer_init(producer, memory, size), MgpipeStatus::Ok);
            assert_eq!(mgpipe_consumer_init(consumer, memory, size), MgpipeStatus::Ok);
            assert_eq!(mgpipe_producer_reserve(producer, 9, 25, &mut payload), MgpipeStatus::TooLarge);
            assert_eq!(mgpipe_producer_reserve(producer, 9, 3, &mut payload), MgpipeStatus::Ok);
            payload.cast::<[u8; 3]>().write(*b"abc");
            mgpipe_producer_commit(producer);
            assert_eq!(mgpipe_consumer_pop(consumer, &mut record), MgpipeStatus::Empty);
            mgpipe_producer_close(producer);
            assert_eq!(mgpipe_consumer_pop(consumer, &mut record), MgpipeStatus::Ok);
            assert_eq!((record.tag, record.length, &record.payload.cast::<[u8; 8]>().read()), (9, 8, b"abc\0\0\0\0\0"));
            assert!(mgpipe_consumer_release(consumer));
            assert_eq!(mgpipe_consumer_pop(consumer, &mut record), MgpipeStatus::Closed);
        }
    }
}
