"""A recorder's stub: it answers the calls of N+1 and the control with what N got, and passes none of them on.

    N's call -> keeper -> board (memory that all workers share) -> answers -> a copy's call

Nothing is imported here, so that the supervisor loads only the board.
"""
