/* Writes calls into the shared memory that is its standard input. consumer.rs makes that memory, and runs this. */
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mgpipe.h"

/* The memory holds the consumer's doorbell, the producer's, and a ring that fills many times over. */
enum { RECORDS_BELL = 0, ROOM_BELL = 128, RING = 256, CAPACITY = 4096, CALLS = 100000, BATCH = 64, SPINS = 100 };

static bool park(uint32_t *word, uint32_t expected) {
    syscall(SYS_futex, word, FUTEX_WAIT, expected, NULL);
    return true;
}

static void unpark_all(uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX); }

struct attempt {
    MgpipeProducer *producer;
    uint32_t tag;
    void *payload;
    MgpipeStatus status;
};

static bool has_room(void *context) {
    struct attempt *attempt = context;
    attempt->status = mgpipe_producer_reserve(attempt->producer, attempt->tag, sizeof(uint64_t), &attempt->payload);
    return attempt->status != MGPIPE_STATUS_FULL;
}

int main(void) {
    size_t ring_size = mgpipe_ring_size(CAPACITY);
    uint32_t *memory = mmap(NULL, RING + ring_size, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    MgpipeProducer producer;
    if (memory == MAP_FAILED || mgpipe_producer_init(&producer, memory + RING / 4, ring_size) != MGPIPE_STATUS_OK) {
        fputs("producer: the standard input is not a ring; have the consumer run this\n", stderr);
        return 1;
    }
    const MgpipeDoorbell records = {memory + RECORDS_BELL / 4, park, unpark_all};
    const MgpipeDoorbell room = {memory + ROOM_BELL / 4, park, unpark_all};

    struct attempt attempt = {.producer = &producer, .tag = mgpipe_record_tag(mgpipe_call_opcode("flush"), 8)};
    for (uint64_t serial = 1; serial <= CALLS; serial++) {
        /* A batch is under half the ring, so the consumer always has something to free. */
        mgpipe_doorbell_wait(&room, SPINS, has_room, &attempt);
        if (attempt.status != MGPIPE_STATUS_OK) return 1;
        memcpy(attempt.payload, &serial, sizeof serial);
        mgpipe_producer_commit(&producer);
        if (serial % BATCH == 0 && mgpipe_producer_publish(&producer)) mgpipe_doorbell_ring(&records);
    }
    mgpipe_producer_close(&producer);
    mgpipe_doorbell_ring(&records);
    return 0;
}
