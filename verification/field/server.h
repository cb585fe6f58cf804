/* Finds and holds up the process that serves this program, where the driver has one. */
#pragma once
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The inodes of the rings that a process maps. */
static int rings(int pid, unsigned long *inodes, int room) {
    char path[64], line[512];
    int count = 0;
    sprintf(path, "/proc/%d/maps", pid);
    FILE *maps = fopen(path, "r");
    if (!maps) return 0;
    while (count < room && fgets(line, sizeof line, maps))
        if (strstr(line, "/memfd:mgpipe-link") && sscanf(line, "%*s %*s %*s %*s %lu", &inodes[count]) == 1) count++;
    fclose(maps);
    return count;
}

/* The one other process that maps this program's rings, or 0. */
static int find_server(void) {
    unsigned long ours[64], theirs[256];
    int our_count = rings(getpid(), ours, 64), server = 0;
    DIR *proc = opendir("/proc");
    for (struct dirent *entry; (entry = readdir(proc));) {
        int pid = atoi(entry->d_name);
        if (pid <= 0 || pid == getpid()) continue;
        for (int i = rings(pid, theirs, 256); i--;)
            for (int j = 0; j < our_count; j++)
                if (theirs[i] == ours[j]) server = pid;
    }
    closedir(proc);
    return server;
}

/* The kernel's letter for a thread: R running, S asleep, T stopped. X if it has gone. */
static char thread_state(int pid, int thread) {
    char path[64], line[512] = "";
    sprintf(path, "/proc/%d/task/%d/stat", pid, thread);
    FILE *stat = fopen(path, "r");
    if (stat) fgets(line, sizeof line, stat), fclose(stat);
    const char *name_end = strrchr(line, ')');
    return name_end ? name_end[2] : 'X';
}

/* Stops every thread of the server, so that whatever waits for it goes on waiting. */
static void stop_server(int server) {
    char path[64];
    sprintf(path, "/proc/%d/task", server);
    kill(server, SIGSTOP);
    DIR *threads = opendir(path);
    for (struct dirent *entry; (entry = readdir(threads));)
        while (!strchr("TXZ", thread_state(server, atoi(entry->d_name)))) usleep(200);
    closedir(threads);
}
