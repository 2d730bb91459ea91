byte x;
active proctype p() { do :: x = (x + 1) % LENGTH od }
