from datetime import timedelta

from neo.loss import Loss
from neo.storage import (
    open_store,
    read_losses,
    write_losses,
)
from tests.support.records import START


def test_losses_are_summed_by_window_and_an_unreadable_file_is_a_loss_itself(tmp_path):
    store = open_store(tmp_path)
    for seconds in (0, 59, 60):
        write_losses(store, [Loss(minute=START + timedelta(0, seconds), pool="shop", host="a", cause="x", count=2)])
    store.put("LOSSES/shop/2026-01-05/10/17-zz-0.json", b"[{")

    losses = read_losses(store, START, START + timedelta(minutes=1))

    assert [(loss.cause, loss.count) for loss in losses] == [("x", 4), ("loss_file_damaged", 1)]
