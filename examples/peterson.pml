/*
 * Peterson's lock for two processes.
 *
 *     statemill check examples/peterson.pml
 *
 * `safety`, `exclusion` and `no_starvation` hold. So do both of these, which use the macros below:
 *
 *     statemill check examples/peterson.pml --ltl '[] (try -> <> crit)' --ctl 'AG EF idle'
 *
 * This one is violated, by a run in which process 0 never asks for the lock:
 *
 *     statemill check examples/peterson.pml --ltl '[] <> crit'
 */

bool wants[2];  /* who has asked for the lock */
bit turn;       /* who goes first if both have */
byte inside;    /* how many are in the critical section */

active [2] proctype user() {
resting:
    wants[_pid] = true;
trying:
    turn = 1 - _pid;                        /* let the other go first */
    (!wants[1 - _pid] || turn == _pid);     /* blocks until it is true */
    inside++;
critical:
    assert(inside == 1);
    inside--;
    wants[_pid] = false;
    goto resting
}

/* Where process 0 is. */
#define idle (user[0]@resting)
#define try  (user[0]@trying)
#define crit (user[0]@critical)

ltl exclusion { [] !(crit && user[1]@critical) }

/* This needs no fairness: a process that overtakes once then blocks itself. */
ltl no_starvation { [] ((try -> <> crit) && (user[1]@trying -> <> user[1]@critical)) }
