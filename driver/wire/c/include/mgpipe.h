/* mgpipe's ring and records. Link with libmgpipe_c.a. Made by `make c-header` from src/: do not edit. */

#ifndef MGPIPE_H
#define MGPIPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a function ended. With anything but `MGPIPE_STATUS_OK`, it did nothing.
typedef enum {
  MGPIPE_STATUS_OK,
  // No record has been published yet.
  MGPIPE_STATUS_EMPTY,
  // There is no room until the consumer releases more. Publish, wait and try again.
  MGPIPE_STATUS_FULL,
  // The other end has closed, and nothing is left to read.
  MGPIPE_STATUS_CLOSED,
  // The record is longer than half the ring.
  MGPIPE_STATUS_TOO_LARGE,
  // The memory is misaligned, or has the wrong size.
  MGPIPE_STATUS_LAYOUT,
  // The other end wrote something impossible.
  MGPIPE_STATUS_CORRUPT,
} MgpipeStatus;

// A word in shared memory, zero at first, and the way to sleep on it.
typedef struct {
  uint32_t *word;
  // Sleeps unless `word` no longer holds `expected`, as a futex does. Returns false to give up the wait.
  bool (*park)(uint32_t *word, uint32_t expected);
  // Wakes every thread that sleeps on `word`.
  void (*unpark_all)(uint32_t *word);
} MgpipeDoorbell;

// The writing end of a ring. One thread uses it at a time.
typedef struct {
  uint64_t opaque[16];
} MgpipeProducer;

// The reading end of a ring. One thread uses it at a time.
typedef struct {
  uint64_t opaque[16];
} MgpipeConsumer;

// A popped record.
typedef struct {
  // The word that the producer gave.
  uint32_t tag;
  // The payload's length, padding included.
  size_t length;
  // The payload, until the next release. A hostile producer can still change it: copy, check the copy, use the copy.
  const void *payload;
} MgpipeRecord;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Calls `is_ready(context)` until it returns true: `spins` times at once, then after each ring. Returns false if
// `park` gives up first.
//
// # Safety
// The doorbell's word is mapped, and used for nothing else.
bool mgpipe_doorbell_wait(const MgpipeDoorbell *doorbell,
                          uint32_t spins,
                          bool (*is_ready)(void *context),
                          void *context);

// Wakes the threads that sleep in `mgpipe_doorbell_wait`, and says whether there were any.
//
// # Safety
// The doorbell's word is mapped, and used for nothing else.
bool mgpipe_doorbell_ring(const MgpipeDoorbell *doorbell);

// The opcode of the call with this name, such as "flush", or 0 if there is none.
//
// # Safety
// `name` is a C string.
uint16_t mgpipe_call_opcode(const char *name);

// The ring tag for a call whose payload and tail together have `length` bytes.
uint32_t mgpipe_record_tag(uint16_t opcode, size_t length);

// Says whether `record`, header included, is a well-formed call. `text` gets the call or what is wrong with it, as a
// C string cut to `capacity`; it may be null if that is 0.
//
// # Safety
// `record` is `length` private bytes, aligned to 8, and `text` has room for `capacity`.
bool mgpipe_record_check(const void *record, size_t length, char *text, size_t capacity);

// The bytes of memory that a ring needs to hold `capacity` bytes of records: a power of two from 16 bytes to 1 GiB.
size_t mgpipe_ring_size(size_t capacity);

// Takes the writing end of the ring in `memory`, which began as zeros.
//
// # Safety
// The `size` bytes at `memory` outlive the producer, and are used for nothing but this ring.
MgpipeStatus mgpipe_producer_init(MgpipeProducer *producer, void *memory, size_t size);

// Sets aside a record, and points `payload` at its `length` bytes. Reserving again without a commit abandons it.
//
// # Safety
// `producer` has been initialised.
MgpipeStatus mgpipe_producer_reserve(MgpipeProducer *producer, uint32_t tag, size_t length, void **payload);

// Adds the reserved record, if there is one, to the next batch.
//
// # Safety
// `producer` has been initialised.
void mgpipe_producer_commit(MgpipeProducer *producer);

// Shows the consumer every committed record, and says whether any was new. If so, ring its doorbell.
//
// # Safety
// `producer` has been initialised.
bool mgpipe_producer_publish(MgpipeProducer *producer);

// Publishes, and tells the consumer that nothing follows. Ring its doorbell afterwards.
//
// # Safety
// `producer` has been initialised, and is not used again.
void mgpipe_producer_close(MgpipeProducer *producer);

// Takes the reading end of the ring in `memory`, which began as zeros.
//
// # Safety
// The `size` bytes at `memory` outlive the consumer, and are used for nothing but this ring.
MgpipeStatus mgpipe_consumer_init(MgpipeConsumer *consumer, void *memory, size_t size);

// Describes the next published record in `record`.
//
// # Safety
// `consumer` has been initialised.
MgpipeStatus mgpipe_consumer_pop(MgpipeConsumer *consumer, MgpipeRecord *record);

// Gives back the space of every popped record, and says whether there was any. If so, ring the producer's doorbell.
//
// # Safety
// `consumer` has been initialised.
bool mgpipe_consumer_release(MgpipeConsumer *consumer);

// Tells the producer that no more room will come. Ring its doorbell afterwards.
//
// # Safety
// `consumer` has been initialised, and is not used again.
void mgpipe_consumer_close(MgpipeConsumer *consumer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* MGPIPE_H */
