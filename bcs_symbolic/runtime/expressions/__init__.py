"""What the code of any expression calls: matrix operations, wide numbers, and its drivers."""
