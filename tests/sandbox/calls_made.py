"""Calls as an agent reports them."""


def query(sql, params=(), rows=(), columns=(), **more):
    """A column is a name, or a name with its OID and format."""
    described = [
        dict(zip(("name", "oid", "format"), (one, 25, 0) if isinstance(one, str) else one, strict=True))
        for one in columns
    ]
    answer = {"tag": "OK", "columns": described, "rows": b"".join(map(_data_row, rows))}
    ask = {"sql": sql, "params": list(params)}
    return {"kind": "postgresql", "ask": ask, "answer": answer, "is_write": not sql.startswith("SELECT"), **more}


def _data_row(row):
    cells = [cell.encode() if isinstance(cell, str) else cell for cell in row]
    content = b"".join(b"\xff" * 4 if cell is None else len(cell).to_bytes(4) + cell for cell in cells)
    return b"D" + (6 + len(content)).to_bytes(4) + len(row).to_bytes(2) + content
