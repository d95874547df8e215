from neo.masking.hit import SEPARATOR
from neo.masking.syntax.windows import Windows

TOKEN = b"neo_name_string_0123456789abcdef"


def test_windows_hold_their_spans_and_cut_no_character_or_token():
    for padding in range(60):
        filler = b"." * padding + ("é€ ".encode() + TOKEN + b" ") * 20
        text = filler + b"<1>" + b"." * 50 + b"<2>" + filler + b"<3>"
        spans = [(text.index(mark), text.index(mark) + 3) for mark in (b"<1>", b"<2>", b"<3>")]

        windows = Windows(text, spans)

        first, second = (window.decode() for window in windows.text.split(SEPARATOR))
        assert len(windows.text) < len(text) / 2
        assert not set((first + second).replace(TOKEN.decode(), "")) - set(".é€ <123>")
        covered = [windows.text[at : at + 1] for at in range(len(windows.text)) if windows.spans.overlap(at, at + 1)]
        assert b"".join(covered) == b"<1><2><3>"
