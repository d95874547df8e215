from datetime import UTC, datetime

from msgspec import structs

from neo.mirror_id import new_id
from neo.replay.selection import select_records
from neo.storage import open_store, write_records
from tests.support.records import a_record

START = datetime(2026, 1, 5, 10, tzinfo=UTC).timestamp()


def test_a_step_comes_after_the_earlier_steps_of_its_own_visit(tmp_path):
    steps = [("a", 1), ("b", 2), ("a", 2), ("b", 3), ("a", 3), ("a", 4)]
    records = [
        structs.replace(a_record(), id=new_id(START + 600 * index), visit=visit, step=step)
        for index, (visit, step) in enumerate(steps)
    ]
    store, gaps = open_store(str(tmp_path)), []
    write_records(store, records)
    selected = select_records(store, [records[index].id for index in (4, 2, 3)], lambda *gap: gaps.append(gap))
    assert [(record.visit, record.step) for record in selected] == [("b", 2), ("b", 3), ("a", 1), ("a", 2), ("a", 3)]
    assert gaps == [(f"the visit of {records[3].id}", "the store lacks 1 earlier step")]
