/* Three workers count to N at their own pace, then meet and start again: N^3 states. */

#ifndef N
#define N 172
#endif

short x, y, z;

active proctype workers() {
    do
    :: d_step { x < N - 1; x++ }
    :: d_step { y < N - 1; y++ }
    :: d_step { z < N - 1; z++ }
    :: d_step { x == N - 1 && y == N - 1 && z == N - 1; x = 0; y = 0; z = 0 }
    od
}

ltl progress { [] (x == 1 -> <> (y == N - 1)) }
