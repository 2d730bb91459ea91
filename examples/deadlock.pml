/*
 * Two threads take two locks in opposite order.
 *
 *     statemill check examples/deadlock.pml
 *
 * `safety` is violated by a deadlock: each thread holds its first lock and waits for the other's.
 * With one order for both, it holds:
 *
 *     statemill check examples/deadlock.pml -D SAME_ORDER
 */

bool locked_a, locked_b;
byte working;   /* how many threads hold both locks */

/* A condition blocks until it is true; `atomic` lets nobody in between the test and the taking. */
inline acquire(lock) { atomic { !lock -> lock = true } }
inline release(lock) { lock = false }

inline work_under(outer, inner) {
    acquire(outer);
    acquire(inner);
    working++;
    assert(working == 1);
    working--;
    release(inner);
    release(outer)
}

active proctype left() {
    do
    :: work_under(locked_a, locked_b)
    od
}

active proctype right() {
    do
#ifdef SAME_ORDER
    :: work_under(locked_a, locked_b)
#else
    :: work_under(locked_b, locked_a)
#endif
    od
}
