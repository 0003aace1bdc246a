/* Lets several processes share a GPU. Each holds the lock except during long work on the host, so
 * their analyses overlap while the device times one of them at a time. */
#include <sys/file.h>

#include "bench.h"

static void change_lock(const bench *run, int operation) {
  if (run->lock && flock(fileno(run->lock), operation) != 0)
    die("cannot lock the file of --lock");
}

void claim_device(const bench *run) {
  change_lock(run, LOCK_EX);
}

void release_device(const bench *run) {
  change_lock(run, LOCK_UN);
}
