/* How many threads a parallel loop may really have. */
#ifndef SPG_THREADS_H
#define SPG_THREADS_H

/* Returns the `num_threads` for a parallel loop that wants `wanted` threads. It may be fewer or
 * more, so no result may depend on it. Every parallel loop must ask, because GCC's OpenMP ends the
 * process if it cannot start a thread, and after a fork waits for ever for the parent's threads. */
int spg_team_size(int wanted);

/* Returns how many threads to ask for where any beyond `parts` stay idle. OpenMP ends the threads
 * that a smaller team leaves out, and starting one again costs as much as hundreds of idle turns.
 * So the present team is kept until that many loops in a row have needed fewer. */
int spg_team_for(int parts);

/* Returns how many more threads, up to `wanted`, the system would start now. */
int spg_startable_threads(int wanted);

#endif
