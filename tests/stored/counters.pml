byte x, y;
active proctype p() { do :: d_step { x < 2; x++ } :: d_step { x == 2 && y == 3; x = 0 } od }
active proctype q() { do :: y = (y + 1) % 4 od }
