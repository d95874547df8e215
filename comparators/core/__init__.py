"""What all comparators share: collecting differences, aligning sequences, and limits."""
