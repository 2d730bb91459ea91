/* The filter lock for N processes: each passes N - 1 rooms, and the last to enter a room waits there. */

#ifndef N
#define N 4
#endif

byte room[N];   /* where each process is; 0 is outside */
byte last[N];   /* who entered each room last */
byte inside;

active [N] proctype user() {
    byte next, other;
    do
    ::  for (next : 1 .. N - 1) {
            room[_pid] = next;
            last[next] = _pid;
            for (other : 0 .. N - 1) {
                other == _pid || room[other] < next || last[next] != _pid
            }
        }
        inside++;
        assert(inside == 1);
        inside--;
        room[_pid] = 0
    od
}

ltl progress { [] (room[0] > 0 -> <> (inside == 1)) }
