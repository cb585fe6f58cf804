/* Three processes on the reference device: two share a buffer and a semaphore, and the third cannot reach them.
 * Between them they call every function of the header. */
#define _POSIX_C_SOURCE 200809L
#include "mgpipe_magma.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, mgm_last_error()), _exit(1)))
#define OK(call) CHECK((call) == MGM_OK)

enum { FILL, COPY, SPIN, NOTIFY, AWAIT, HANG, CRASH };
typedef struct { uint64_t target, source, amount, operation; } command;

enum { SHARED = 0x100000, PRIVATE = 0x200000 };
static const uint64_t MINUTE = 60000000000;

typedef struct {
    mgm_connection *connection;
    mgm_id context, page, done;
    unsigned char *bytes;
} client;

static char path[4096];

static void remember(const char *found, void *count) {
    snprintf(path, sizeof path, "%s", found);
    ++*(int *)count;
}

/* A connection with one page at `address`. */
static client open_client(uint64_t address) {
    client self;
    mgm_device *device;
    mgm_buffer_info info;
    uint64_t priority;
    OK(mgm_device_open(path, &device));
    OK(mgm_device_query(device, MGM_QUERY_HIGHEST_PRIORITY, &priority));
    CHECK(priority == MGM_PRIORITY_MEDIUM && mgm_device_query(device, 99, &priority) == MGM_UNSUPPORTED);
    OK(mgm_device_connect(device, &self.connection));
    mgm_device_release(device);
    OK(mgm_context_create(self.connection, MGM_PRIORITY_MEDIUM, &self.context));
    OK(mgm_buffer_create(self.connection, 1, &self.page));
    OK(mgm_buffer_get_info(self.connection, self.page, &info));
    CHECK(info.size == MGM_PAGE_BYTES);
    self.bytes = info.bytes;
    OK(mgm_map(self.connection, address, self.page, 0, info.size, MGM_READ | MGM_WRITE));
    OK(mgm_populate(self.connection, address, info.size));
    OK(mgm_semaphore_create(self.connection, &self.done));
    return self;
}

/* Waits for `done`, or for an error. */
static mgm_status finish(const client *self) {
    mgm_poll_item items[] = {{.semaphore = self->done}, {.semaphore = 0}};
    OK(mgm_poll(self->connection, items, 2, false, MINUTE));
    return items[0].is_ready ? MGM_OK : mgm_get_error(self->connection);
}

static void consume(mgm_handle memory, mgm_handle event) {
    client self = open_client(PRIVATE);
    mgm_id shared, ready;
    OK(mgm_buffer_import(self.connection, memory, &shared));
    OK(mgm_semaphore_import(self.connection, event, true, &ready));
    OK(mgm_map(self.connection, 0, shared, 0, MGM_PAGE_BYTES, MGM_READ));
    memcpy(self.bytes + 64, &(command){PRIVATE, 0, 8, COPY}, sizeof(command));
    const mgm_commands commands = {self.page, 64, sizeof(command)};
    const uint64_t mappings[] = {0, PRIVATE};
    const mgm_job gated = {&commands, 1, mappings, 2, &ready, 1, &self.done, 1};
    OK(mgm_execute(self.connection, self.context, &gated));
    OK(finish(&self));
    CHECK(!memcmp(self.bytes, "********", 8));
}

/* It is forked before the buffer exists, and then told all that its owner knows of it. */
static void intrude(int secrets) {
    mgm_id known;
    CHECK(read(secrets, &known, sizeof known) == sizeof known);
    for (mgm_id id = known & ~(mgm_id)7; id <= (known | 7); id++) {
        client self = open_client(PRIVATE);
        const command copy = {PRIVATE, SHARED, 8, COPY};
        mgm_map(self.connection, SHARED, id, 0, MGM_PAGE_BYTES, MGM_READ);
        mgm_execute_inline(self.connection, self.context, &copy, sizeof copy, &self.done, 1);
        mgm_status status = finish(&self);
        CHECK(id == self.page ? status == MGM_OK : status == MGM_WRONG_KIND || status == MGM_INVALID_ID);
        CHECK(self.bytes[0] == 0);
        mgm_connection_release(self.connection);
    }
    client self = open_client(PRIVATE);
    OK(mgm_execute_inline(self.connection, self.context, &(command){PRIVATE, SHARED, 8, COPY}, sizeof(command), &self.done, 1));
    CHECK(finish(&self) == MGM_FAULTED && self.bytes[0] == 0 && strstr(mgm_last_error(), "0x100000"));
}

static void await_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void lose_a_context(void) {
    const client self = open_client(PRIVATE);
    mgm_id doomed;
    OK(mgm_context_create_on(self.connection, 1, MGM_PRIORITY_LOW, &doomed));
    OK(mgm_execute_inline(self.connection, doomed, &(command){0, 0, 0, CRASH}, sizeof(command), &self.done, 1));
    CHECK(finish(&self) == MGM_DEVICE_LOST && mgm_context_get_error(self.connection, doomed) == MGM_DEVICE_LOST);
    OK(mgm_context_get_error(self.connection, self.context));
    OK(mgm_execute_inline(self.connection, self.context, &(command){PRIVATE, 7, 1, FILL}, sizeof(command), &self.done, 1));
    CHECK(finish(&self) == MGM_OK && self.bytes[0] == 7);
    mgm_connection_release(self.connection);
}

static void notify_and_release(const client *self) {
    mgm_connection *connection = self->connection;
    uint64_t value;
    size_t length;
    OK(mgm_execute_inline(connection, self->context, &(command){0, 77, 0, NOTIFY}, sizeof(command), NULL, 0));
    CHECK(poll(&(struct pollfd){.fd = mgm_notification_handle(connection), .events = POLLIN}, 1, 60000) == 1);
    CHECK(mgm_read_notification(connection, &value, 1, &length) == MGM_BUFFER_TOO_SHORT && length == sizeof value);
    CHECK(mgm_read_notification(connection, &value, sizeof value, &length) == MGM_OK && value == 77);

    mgm_poll_item done = {.semaphore = self->done};
    OK(mgm_semaphore_reset(connection, self->done));
    CHECK(mgm_poll(connection, &done, 1, true, 1000) == MGM_TIMED_OUT);
    OK(mgm_semaphore_signal(connection, self->done));
    CHECK(mgm_poll(connection, &done, 1, true, MGM_FOR_EVER) == MGM_OK && done.is_ready);

    OK(mgm_unmap(connection, SHARED));
    OK(mgm_context_release(connection, self->context));
    OK(mgm_semaphore_release(connection, self->done));
    OK(mgm_buffer_release(connection, self->page));
    OK(mgm_flush(connection));
    OK(mgm_buffer_release(connection, self->page));
    CHECK(mgm_flush(connection) == MGM_INVALID_ID);
}

int main(int count, char **arguments) {
    int devices = 0, secrets[2];
    CHECK(count == 2 && pipe(secrets) == 0);
    CHECK(mgm_enumerate_devices(arguments[1], remember, &devices) == MGM_OK && devices == 1);
    pid_t intruder = fork();
    if (!intruder) return close(secrets[1]), intrude(secrets[0]), 0;

    client self = open_client(SHARED);
    mgm_handle memory, event;
    OK(mgm_export(self.connection, self.page, &memory));
    OK(mgm_export(self.connection, self.done, &event));
    pid_t consumer = fork();
    if (!consumer) return consume(memory, event), 0;

    const command work[] = {{0, 0, 20000, SPIN}, {SHARED, '*', 8, FILL}};
    OK(mgm_execute_inline(self.connection, self.context, work, sizeof work, &self.done, 1));
    await_success(consumer);
    CHECK(write(secrets[1], &self.page, sizeof self.page) == sizeof self.page);
    await_success(intruder);
    lose_a_context();
    notify_and_release(&self);
    mgm_connection_release(self.connection);
}
