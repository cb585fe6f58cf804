/* The client library of mgpipe's system driver. Link with -lmgpipe_magma_c.
 *
 * Calls on a connection return once their message is sent. A mistake closes the connection, and is seen at the next
 * mgm_flush or mgm_get_error. MGM_HUNG and MGM_DEVICE_LOST kill only a context, whose unfinished jobs then signal
 * nothing. One thread at a time may use a device or a connection. Pointers may not be null unless a comment says so, or
 * their count is 0.
 */
#ifndef MGPIPE_MAGMA_H
#define MGPIPE_MAGMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct mgm_device mgm_device;
typedef struct mgm_connection mgm_connection;
/* A connection's name for a buffer, a semaphore or a context. 0 names nothing. */
typedef uint64_t mgm_id;
/* A kernel object: on Linux, a file descriptor. */
typedef int mgm_handle;

typedef enum {
    MGM_OK,
    MGM_CONNECTION_LOST,
    MGM_PROTOCOL,
    MGM_INVALID_ARGUMENT,
    MGM_INVALID_ID,
    MGM_WRONG_KIND,
    MGM_OUT_OF_RANGE,
    MGM_ACCESS_DENIED,
    MGM_IN_FLIGHT,
    MGM_FAULTED,
    MGM_HUNG,
    MGM_FLOODED,
    MGM_NOTIFICATIONS_UNREAD,
    MGM_OUT_OF_RESOURCES,
    MGM_UNSUPPORTED,
    MGM_TIMED_OUT,
    MGM_DEVICE_LOST,
    MGM_BUFFER_TOO_SHORT = 256,
} mgm_status;

enum { MGM_PAGE_BYTES = 4096, MGM_INLINE_BYTES = 2048, MGM_NOTIFICATION_BYTES = 32768 };
enum { MGM_PRIORITY_LOW = 128, MGM_PRIORITY_MEDIUM = 256, MGM_PRIORITY_HIGH = 512, MGM_PRIORITY_REALTIME = 1024 };
enum { MGM_READ = 1, MGM_WRITE = 2, MGM_EXECUTE = 4 };
enum {
    MGM_QUERY_VENDOR,
    MGM_QUERY_DEVICE,
    MGM_QUERY_MESSAGES_IN_FLIGHT,
    MGM_QUERY_IMPORT_BYTES_IN_FLIGHT,
    MGM_QUERY_GPU_TIME,
    MGM_QUERY_HIGHEST_PRIORITY,
    MGM_QUERY_ENGINES,
    MGM_QUERY_VENDOR_FIRST = 10000,
};
#define MGM_FOR_EVER UINT64_MAX

/* One line on this thread's latest failure, good until its next. */
const char *mgm_last_error(void);

/* Calls `visit` with each path in `folder` at which a driver answers. `user` may be null. */
mgm_status mgm_enumerate_devices(const char *folder, void (*visit)(const char *path, void *user), void *user);
mgm_status mgm_device_open(const char *path, mgm_device **device);
mgm_status mgm_device_query(mgm_device *device, uint64_t number, uint64_t *value);
/* The connection outlives the device. */
mgm_status mgm_device_connect(mgm_device *device, mgm_connection **connection);
void mgm_device_release(mgm_device *device);

/* Waits until the driver has seen every earlier call. Their jobs need not have finished. */
mgm_status mgm_flush(mgm_connection *connection);
/* The error that closed the connection, or else, once each, why a context was killed. It waits for no job. */
mgm_status mgm_get_error(mgm_connection *connection);
/* Releases every object, and cancels the jobs. */
void mgm_connection_release(mgm_connection *connection);

/* On the first engine, or on one below MGM_QUERY_ENGINES. */
mgm_status mgm_context_create(mgm_connection *connection, uint64_t priority, mgm_id *context);
mgm_status mgm_context_create_on(mgm_connection *connection, uint8_t engine, uint64_t priority, mgm_id *context);
/* Why the connection has closed or this context was killed, if word of either has come. It does not wait. */
mgm_status mgm_context_get_error(mgm_connection *connection, mgm_id context);
mgm_status mgm_context_release(mgm_connection *connection, mgm_id context);

typedef struct {
    /* Good until the buffer is released. */
    void *bytes;
    uint64_t size;
    /* The same in every process that holds this memory. */
    uint64_t identity;
} mgm_buffer_info;

/* Zeroed memory of at least `size` bytes, in whole pages. */
mgm_status mgm_buffer_create(mgm_connection *connection, uint64_t size, mgm_id *buffer);
/* Takes ownership of `handle`, even on failure. */
mgm_status mgm_buffer_import(mgm_connection *connection, mgm_handle handle, mgm_id *buffer);
mgm_status mgm_buffer_get_info(mgm_connection *connection, mgm_id buffer, mgm_buffer_info *info);
mgm_status mgm_buffer_release(mgm_connection *connection, mgm_id buffer);
/* A new handle to a buffer or a semaphore, which the caller owns. It is closed on exec. */
mgm_status mgm_export(mgm_connection *connection, mgm_id object, mgm_handle *handle);

/* Addresses, offsets and lengths are whole pages. */
mgm_status mgm_map(mgm_connection *connection, uint64_t address, mgm_id buffer, uint64_t offset, uint64_t length,
                   uint64_t access);
mgm_status mgm_unmap(mgm_connection *connection, uint64_t address);
mgm_status mgm_populate(mgm_connection *connection, uint64_t address, uint64_t length);

mgm_status mgm_semaphore_create(mgm_connection *connection, mgm_id *semaphore);
/* Takes ownership of `handle`, even on failure. Nothing resets a one-shot import. */
mgm_status mgm_semaphore_import(mgm_connection *connection, mgm_handle handle, bool is_one_shot, mgm_id *semaphore);
mgm_status mgm_semaphore_signal(mgm_connection *connection, mgm_id semaphore);
mgm_status mgm_semaphore_reset(mgm_connection *connection, mgm_id semaphore);
mgm_status mgm_semaphore_release(mgm_connection *connection, mgm_id semaphore);

typedef struct {
    mgm_id buffer;
    uint64_t offset, length;
} mgm_commands;

typedef struct {
    const mgm_commands *commands;
    size_t command_count;
    /* The addresses of mappings that must stay until the job ends. */
    const uint64_t *mappings;
    size_t mapping_count;
    /* The job starts once all of these are signalled, and resets them. */
    const mgm_id *waits;
    size_t wait_count;
    const mgm_id *signals;
    size_t signal_count;
} mgm_job;

mgm_status mgm_execute(mgm_connection *connection, mgm_id context, const mgm_job *job);
/* Up to MGM_INLINE_BYTES of commands, and up to four semaphores. */
mgm_status mgm_execute_inline(mgm_connection *connection, mgm_id context, const void *commands, size_t length,
                              const mgm_id *signals, size_t signal_count);

/* The notification channel, which the connection owns, to poll. It is also ready when mgm_get_error has an error. */
mgm_handle mgm_notification_handle(mgm_connection *connection);
/* Takes the next notification without waiting; `length` is 0 if there is none. MGM_BUFFER_TOO_SHORT leaves it there,
 * with the size that it needs in `length`. */
mgm_status mgm_read_notification(mgm_connection *connection, void *buffer, size_t capacity, size_t *length);

typedef struct {
    /* A semaphore, or 0 for the connection's notification channel. */
    mgm_id semaphore;
    bool is_ready;
} mgm_poll_item;

/* Waits for any item, or for all. It gives MGM_TIMED_OUT no sooner than `nanoseconds`, which may be MGM_FOR_EVER. */
mgm_status mgm_poll(mgm_connection *connection, mgm_poll_item *items, size_t count, bool for_all, uint64_t nanoseconds);

#ifdef __cplusplus
}
#endif

#endif
