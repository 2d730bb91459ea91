/* One path of N states: as many levels as states, and with `odd` as an atom, as many blocks. */

#ifndef N
#define N 1000000
#endif

int count;

active proctype counter() {
end:
    do
    :: d_step { count < N - 1; count++ }
    od
}

#define odd  (count % 2 == 1)
#define done (count == N - 1)
