import random
import time

from neo.mirroring.stub.board import KEPT_SECONDS, Board, Ring


def small_board():
    board = Board(0, -1)
    board.rings.append(Ring(size=1000, entries=8))
    return board, board.rings[0]


def test_a_full_ring_drops_its_oldest_entries_and_never_gives_a_wrong_one():
    (board, ring), chance, posted = small_board(), random.Random(1), []
    for number in range(500):
        posted.append(chance.randbytes(chance.choice([1, 20, 300, 500])))
        ring.post(str(number), posted[-1])
        kept = {one: found for one in range(max(0, number - 20), number + 1) if (found := board.read(str(one)))}
        assert kept == {one: [posted[one]] for one in range(min(kept), number + 1)}
        assert len(kept) <= 8
        if number > 3 and sum(map(len, posted[-3:])) < 100:
            assert len(kept) >= 3


def test_old_entries_are_wiped():
    board, ring = small_board()
    before = time.time()
    ring.post("id", b"a card's number")
    ring.expire(before)
    assert board.read("id") == [b"a card's number"]
    ring.expire(time.time() + KEPT_SECONDS + 1)
    assert (board.read("id"), any(ring._data[:])) == ([], False)
    assert board.complete_since >= before
