/* A program starts GL, enters a sandbox that refuses membarrier, and only then uses GL on a second thread. */
#include "kit.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { WRITES = 2000 };
static GLuint buffer;

static int refuse_membarrier(unsigned action) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) && !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static void write_words(unsigned first) {
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    for (unsigned i = first; i < WRITES; i += 2) glBufferSubData(GL_ARRAY_BUFFER, 4 * i, 4, &i);
    glFinish();
}

static void write_odd_words(void) { write_words(1); }

static void share_in_a_sandbox(unsigned action, int comes_first) {
    if (comes_first) check(refuse_membarrier(action), "the kernel takes no filter");
    open_display(), use(new_context(0, 0));
    glGenBuffers(1, &buffer), glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, 4 * WRITES, 0, GL_DYNAMIC_DRAW), glFinish();
    Worker other = {.context = new_context(0, eglGetCurrentContext()), .body = write_odd_words};
    if (!comes_first) check(refuse_membarrier(action), "the kernel takes no filter");

    pthread_create(&other.thread, 0, work, &other);
    do write_words(0);
    while (!other.done);
    pthread_join(other.thread, 0);
    unsigned words[WRITES] = {0}, right = 0;
    glBindBuffer(GL_ARRAY_BUFFER, buffer), glGetBufferSubData(GL_ARRAY_BUFFER, 0, sizeof words, words);
    for (unsigned i = 0; i < WRITES; i++) right += words[i] == i;
    check(right == WRITES && !other.error && !glGetError(), "a write was lost");
}

int main(void) {
    static const struct {
        const char *name;
        unsigned action;
        int comes_first;
    } FILTERS[] = {{"an error", SECCOMP_RET_ERRNO | EPERM, 0},
                   {"a kill", SECCOMP_RET_KILL_PROCESS, 0},
                   {"an error from the start", SECCOMP_RET_ERRNO | ENOSYS, 1}};
    for (size_t i = 0; i < sizeof FILTERS / sizeof *FILTERS; i++) {
        int status = -1, child = (topic = FILTERS[i].name, fork());
        if (!child) {
            failed = 0;
            share_in_a_sandbox(FILTERS[i].action, FILTERS[i].comes_first), exit(failed != 0);
        }
        check(waitpid(child, &status, 0) == child && !status, "the program did not end well");
    }
    return verdict();
}
